"""Fills the docs' generated tables from the code: python docs/generate.py [GAME | training ...]"""

import dataclasses
import re
import sys
from pathlib import Path

import cardzoo
from cardzoo.envs.core.features import Layout
from cardzoo.envs.core.game import Game
from cardzoo.registry import find_game
from cardzoo.support.settings import describe_field
from cardzoo.training.settings import ALGORITHMS, SelfPlaySettings

DOCS = Path(__file__).parent
PAGES = (*cardzoo.GAMES, "training")
MARKED = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def table(header: list[str], rows: list[list[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, ["---"] * len(header), *rows])


def layout_table(layout: Layout) -> str:
    rows = [
        [
            f"`{field.name}`",
            f"{field.start}:{field.stop}",
            " x ".join(map(str, field.shape)) or "1",
            f"{field.low:g} to {field.high:g}",
            field.description,
        ]
        for field in layout.fields
    ]
    return table(["Field", "Slice", "Shape", "Range", "Meaning"], rows)


def tables(game: Game) -> dict[str, str]:
    options, position = game.rules.Options, game.positions.Position
    option_rows = [
        [f"`{name}`", f"`{default!r}`", *describe_field(options, name)]
        for name, default in dataclasses.asdict(options()).items()
    ]
    key_rows = [
        [
            f"`{field.name}`",
            "yes" if field.default is field.default_factory is dataclasses.MISSING else "no",
            describe_field(position, field.name)[1],
        ]
        for field in dataclasses.fields(position)
    ]
    return {
        "options": table(["Option", "Default", "Values", "Meaning"], option_rows),
        "observation": layout_table(game.observation_layout),
        "action_features": layout_table(game.action_feature_layout),
        "position": table(["Key", "Required", "Meaning"], key_rows),
    }


def settings_table() -> str:
    rows = []
    for field in dataclasses.fields(SelfPlaySettings):
        takers = [algo for algo, kind in ALGORITHMS.items() if hasattr(kind, field.name)]
        values, meaning = describe_field(SelfPlaySettings, field.name)
        only = "" if len(takers) == len(ALGORITHMS) else f" ({' and '.join(takers)} only)"
        rows.append([f"`{field.name}`", f"`{field.default!r}`", values, meaning + only])
    return table(["Setting", "Default", "Values", "Meaning"], rows)


def page(name: str) -> tuple[Path, str]:
    """A page, and the text that it should have."""
    if name == "training":
        path, made = DOCS / "training.md", {"settings": settings_table()}
    else:
        path, made = DOCS / "games" / f"{name}.md", tables(find_game(name))
    text = path.read_text(encoding="utf-8")
    return path, MARKED.sub(lambda found: f"{found[1]}\n{made[found[2]]}\n{found[3]}", text)


if __name__ == "__main__":
    for path, text in map(page, sys.argv[1:] or PAGES):
        path.write_text(text, encoding="utf-8")
