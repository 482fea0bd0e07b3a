"""`cardzoo play`."""

import threading
import webbrowser

import click

from cardzoo.cli.options import MAX_SEED, Whole
from cardzoo.support.extras import needs_extra


@click.command()
@click.option("--port", type=Whole(0, 65_535), default=8765, help="On 127.0.0.1; 0 takes any free port.")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@click.option(
    "--opponent",
    "opponents",
    multiple=True,
    metavar="AGENT",
    help="An agent to offer besides the built-in ones, such as a run folder; give it once for each.",
)
@click.option("--seed", type=Whole(0, MAX_SEED), help="Repeats the same deals.  [default: new, secret ones]")
def play(port: int, no_browser: bool, opponents: tuple[str, ...], seed: int | None) -> None:
    """Play against the bots in a browser, watch them, or step through a record."""
    with needs_extra("play"):
        from cardzoo.web.lobby import Lobby
        from cardzoo.web.server import HOST, listen

    server = listen(Lobby(opponents, seed), port)
    address = f"http://{HOST}:{server.port}/"
    click.echo(f"The table is at {address} (Ctrl-C closes it)")
    if not no_browser:
        # Some browsers keep their caller waiting.
        threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
    server.serve_forever()
