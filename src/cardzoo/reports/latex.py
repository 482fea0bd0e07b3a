"""Results as LaTeX tables, which need no package."""

from collections.abc import Iterable, Sequence

from cardzoo.reports.terminal import printable

_ESCAPES = str.maketrans(
    {letter: f"\\{letter}" for letter in "#$%&_{}"}
    # In braces these form no ligature, and the line break before a row does not take them for its own.
    | {letter: f"{{{letter}}}" for letter in "[]*`"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\texttt{\char34}",
    }
)


def latex_table(caption: str, header: Sequence[str], rows: Iterable[Sequence[str]], names: int = 1) -> str:
    """The arguments are plain text, as for `report.grid`: `names` columns of words, and then figures."""
    body = ([*map(escaped, row[:names]), *map(_figure, row[names:])] for row in rows)
    lines = [
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{'. '.join(map(escaped, caption.splitlines()))}}}",
        rf"\begin{{tabular}}{{{'l' * names}{'r' * (len(header) - names)}}}",
        r"\hline",
        _row(map(escaped, header)),
        r"\hline",
        *map(_row, body),
        r"\hline",
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def escaped(text: str) -> str:
    # The second pass parts the pairs that the first one leaves in a longer run of hyphens.
    return printable(text).translate(_ESCAPES).replace("--", "-{}-").replace("--", "-{}-")


def _figure(cell: str) -> str:
    return cell.replace("%", r"\%").replace("-", "$-$")


def _row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"
