"""Figures as text for a terminal. Names go in as `Text`, so that none is read as markup."""

import io
from collections import Counter
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from cardzoo.stats.intervals import Interval
from cardzoo.stats.scores import Score

# For files and pipes, where nothing should be wrapped.
NO_WRAPPING = 100_000
MOST_TIMINGS = 5


def labels(names: Sequence[str]) -> list[str]:
    """The names, numbered where one comes again, and with control characters spelled out."""
    seen: Counter[str] = Counter()
    numbered = []
    for name in map(printable, names):
        seen[name] += 1
        numbered.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return numbered


def printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def with_interval(points: float, interval: Interval | None, style: str = "+.2f") -> str:
    return f"{points:{style}}" + (f" [{interval[0]:{style}}, {interval[1]:{style}}]" if interval else "")


def as_percent(share: float, interval: Interval | None, sign: str = "") -> str:
    ends = f" [{100 * interval[0]:{sign}.1f}, {100 * interval[1]:{sign}.1f}]" if interval else ""
    return f"{share:{sign}.1%}{ends}"


def points_text(score: Score) -> str:
    return with_interval(score.points, score.points_ci)


def wins_text(score: Score) -> str:
    return as_percent(score.win_rate, score.win_rate_ci)


def timings(seconds_a_decision: dict[str, float]) -> str:
    def with_unit(seconds: float) -> str:
        return f"{1e3 * seconds:,.1f} ms" if seconds >= 1e-3 else f"{1e6 * seconds:.2f} us"

    shown, title = list(seconds_a_decision.items()), "Time a decision"
    if len(shown) > MOST_TIMINGS:
        shown, title = sorted(shown, key=lambda each: -each[1])[:MOST_TIMINGS], f"{title}, of the slowest"
    return f"{title}: " + ", ".join(f"{name} {with_unit(each)}" for name, each in shown)


def section(title: str, content: RenderableType) -> list[RenderableType]:
    return [Text(), Text(title, style="bold"), content]


def grid(header: Sequence[str], rows: Iterable[Sequence[str]], names: int = 1) -> Table:
    """The first `names` columns are set to the left, and the figures to the right."""
    drawn = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for column, title in enumerate(header):
        drawn.add_column(Text(title), justify="left" if column < names else "right", overflow="fold")
    for row in rows:
        drawn.add_row(*map(Text, row))
    return drawn


def show(content: RenderableType) -> None:
    console = Console()
    if not console.is_terminal:
        console.width = NO_WRAPPING
    console.print(content)


def as_text(content: RenderableType) -> str:
    text = io.StringIO()
    Console(file=text, width=NO_WRAPPING, color_system=None, force_jupyter=False).print(content)
    return text.getvalue().rstrip()
