"""Fills the docs' generated tables from the code: python docs/generate.py [GAME | PAGE ...]"""

import dataclasses
import json
import re
import sys
from collections.abc import Container
from pathlib import Path
from typing import Any

import cardzoo
from cardzoo.envs.core.features import Layout
from cardzoo.envs.core.game import Game
from cardzoo.envs.core.positions import CommonKeys
from cardzoo.registry import find_game
from cardzoo.support.settings import describe_field
from cardzoo.training.settings import ALGORITHMS

DOCS = Path(__file__).parent
PAGES = (*cardzoo.GAMES, "environments", "training")
MARKED = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def table(header: list[str], rows: list[list[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, ["---"] * len(header), *rows])


def layout_table(layout: Layout) -> str:
    rows = [
        [f"`{field.name}{str(list(field.shape) or '').replace(' ', '')}`", field.description]
        for field in layout.fields
    ]
    return table([f"Field ({layout.size} numbers)", "Meaning"], rows)


def keys_table(position: type[Any], leave_out: Container[str] = ()) -> str:
    rows = []
    for field in dataclasses.fields(position):
        if field.name not in leave_out:
            required = field.default is field.default_factory is dataclasses.MISSING
            key = f"`{field.name}`" + " (required)" * required
            rows.append([key, describe_field(position, field.name)[1]])
    return table(["Key", "Meaning"], rows)


def tables(game: Game) -> dict[str, str]:
    options = game.rules.Options
    option_rows = [
        [f"`{name}`", f"`{default!r}`", *describe_field(options, name)]
        for name, default in dataclasses.asdict(options()).items()
    ]
    return {
        "options": table(["Option", "Default", "Values", "Meaning"], option_rows),
        "raw": layout_table(game.layout("raw")),
        "observation": layout_table(game.layout("features")),
        "action_features": layout_table(game.action_feature_layout),
        "position": keys_table(game.positions.Position, CommonKeys.__dataclass_fields__),
    }


def settings_table() -> str:
    """A table for each set of algorithms that share some settings."""
    groups: dict[str, list[list[str]]] = {}
    kinds = {field.name: kind for kind in ALGORITHMS.values() for field in dataclasses.fields(kind)}
    for name, kind in kinds.items():
        values, meaning = describe_field(kind, name)
        default = (
            "" if getattr(kind, name) is None else "=" + json.dumps(getattr(kind, name)).replace(" ", "")
        )
        takers = [algo for algo, each in ALGORITHMS.items() if hasattr(each, name)]
        header = "All algorithms" if len(takers) == len(ALGORITHMS) else ", ".join(takers)
        groups.setdefault(header, []).append([f"`{name}{default}`", meaning + _in_short(values)])
    return "\n".join(table([header, "Meaning"], rows) for header, rows in groups.items())


def _in_short(values: str) -> str:
    """The choices, or the bounds as an interval."""
    if bounds := re.fullmatch(r"a (?:whole )?number (from|above) (\S+) (?:up )?to (\S+)", values):
        high = f"{float(bounds[3].replace(',', '')):g}".replace("e+0", "e").replace("e+", "e")
        return f": `{'[' if bounds[1] == 'from' else '('}{bounds[2]},{high}]`"
    return ": " + values.replace("'", "`").replace(" or ", ", ") if "'" in values else ""


def page(name: str) -> tuple[Path, str]:
    """A page, and the text that it should have."""
    if name == "training":
        path, made = DOCS / "training.md", {"settings": settings_table()}
    elif name == "environments":
        path, made = DOCS / "environments.md", {"position": keys_table(CommonKeys)}
    else:
        path, made = DOCS / "games" / f"{name}.md", tables(find_game(name))
    text = path.read_text(encoding="utf-8")
    return path, MARKED.sub(lambda found: f"{found[1]}\n{made[found[2]]}\n{found[3]}", text)


if __name__ == "__main__":
    for path, text in map(page, sys.argv[1:] or PAGES):
        path.write_text(text, encoding="utf-8")
