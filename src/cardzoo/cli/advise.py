"""`cardzoo advise`."""

from pathlib import Path
from typing import Any

import click

from cardzoo.cli.options import Whole, game_argument, rule_options, seed_option


@click.command()
@game_argument
@click.argument("position", type=Path)
@click.option("--agent", metavar="AGENT", help="Whom to ask.  [default: search, or else random+search]")
@rule_options
@seed_option
@click.option("--episode", type=Whole(0), default=0, help="With --seed, repeats a tournament's chance.")
def advise(
    game: str, position: Path, agent: str | None, rules: dict[str, Any], seed: int, episode: int
) -> None:
    """Show an agent's move in POSITION, a JSON file. Write null for each card that the mover cannot see."""
    from cardzoo.agents.baselines.baseline import has_heuristics
    from cardzoo.agents.registry import make_agent
    from cardzoo.envs.core.spec import Spec
    from cardzoo.registry import find_game
    from cardzoo.reports import terminal
    from cardzoo.reviews import advice
    from cardzoo.support.settings import read_json
    from cardzoo.support.streams import prints_to_stderr

    spec = Spec.of(find_game(game), rules)
    if agent is None:
        agent = "search" if has_heuristics(spec.game) else "random+search"
    with prints_to_stderr():
        given = advice.advise(spec, read_json(position), make_agent(agent), seed, episode)
    name = spec.game.rules.action_name
    click.echo(f"Seat {given.seat} should play action {given.action}: {name(given.action)}\n")

    kinds = (
        ("margin in points", given.estimates, "+.2f"),
        ("standard error", given.errors, ".2f"),
        ("probability", given.probabilities, ".1%"),
    )
    columns = [kind for kind in kinds if kind[1]]
    rows = (
        [
            f"{'*' if action == given.action else ' '} {action}",
            name(action),
            *(format(figures[action], style) if action in figures else "" for _, figures, style in columns),
        ]
        for action in given.ranked
    )
    terminal.show(terminal.grid(["action", "move", *(title for title, _, _ in columns)], rows, names=2))
