"""Matplotlib figures as files, in the format that the name's suffix gives."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure

from cardzoo.support.errors import CardzooError

FORMATS = sorted(set(FigureCanvasBase.get_supported_filetypes()) - {"pgf", "raw", "rgba"})
_SETTINGS: Any = {
    "text.parse_math": False,  # a name with dollar signs stays text
    "text.usetex": False,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "svg.hashsalt": "cardzoo",  # with this and without a date, the same figure gives the same file
}
_UNDATED = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}


def format_of(path: str | Path) -> str:
    if (suffix := Path(path).suffix.lower().removeprefix(".")) not in FORMATS:
        raise CardzooError(f"cannot draw {path}: its name must end in one of .{', .'.join(FORMATS)}")
    return suffix


def picture(draw: Callable[[Figure], object], inches: tuple[float, float], format: str = "png") -> bytes:
    """The file of a new figure, once `draw` has filled it."""
    file = io.BytesIO()
    with matplotlib.rc_context(_SETTINGS):
        figure = Figure(inches, dpi=150, layout="constrained")
        draw(figure)
        figure.savefig(file, format=format, metadata=_UNDATED.get(format))
    return file.getvalue()
