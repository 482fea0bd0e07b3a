"""`cardzoo play`."""

import os
import tempfile
import threading
import webbrowser
from pathlib import Path

import click
import platformdirs

from cardzoo.cli.options import MAX_SEED, Whole
from cardzoo.registry import find_game
from cardzoo.support.extras import needs_extra


@click.command()
@click.argument("game", required=False)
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
@click.option("--folder", type=Path, help="Where games are kept.  [default: in your user data folder]")
def play(
    game: str | None,
    port: int,
    no_browser: bool,
    opponents: tuple[str, ...],
    seed: int | None,
    folder: Path | None,
) -> None:
    """Play against the bots in a browser, watch them, or step through a record.

    GAME is the one to preselect. As MODULE:GAME, it adds a game that is not installed.
    """
    with needs_extra("play"):
        from cardzoo.web.catalogue import Catalogue
        from cardzoo.web.kept import locked
        from cardzoo.web.lobby import Lobby
        from cardzoo.web.server import HOST, listen

    catalogue = Catalogue(opponents, game and find_game(game).name)
    if folder:
        with locked(folder := Path(os.path.expanduser(folder))):  # noqa: PTH111
            pass  # a folder that was asked for must work, whereas a read-only home only stops the keeping
    lobby = Lobby(catalogue, folder or _usual_folder(), seed)
    server = listen(lobby, port)
    address = f"http://{HOST}:{server.port}/"
    click.echo(f"The table is at {address} (Ctrl-C closes it)")
    click.echo(f"Games are kept in {lobby.shelf.folder}")
    if not no_browser:
        # Some browsers keep their caller waiting.
        threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
    server.serve_forever()


def _usual_folder() -> Path:
    try:
        return platformdirs.user_data_path("cardzoo") / "games"
    except RuntimeError:  # in a container, a user may have no home at all
        return Path(tempfile.mkdtemp(prefix="cardzoo-games-"))
