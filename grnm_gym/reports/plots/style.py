"""The look that all our plots share."""

import functools
import io
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.rcsetup import cycler
from matplotlib.ticker import NullLocator, SymmetricalLogLocator

from grnm_gym import checks, files
from grnm_gym.reports.equations import SYMBOLS as SYMBOLS

INK, GREY, FAINT = "#22262b", "#6b737d", "#e3e6ea"
# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, RED, GREEN, ORANGE = "#0072b2", "#d55e00", "#009e73", "#e69f00"
COLOURS = (BLUE, RED, GREEN, ORANGE, "#cc79a7", "#56b4e9", "#7a5195", "#8c6d31")
PICTURE_SUFFIXES = (".png", ".svg", ".pdf")

_SETTINGS: Any = {
    "font.size": 9.5,
    "text.parse_math": False,  # a name with dollar signs stays text
    "text.usetex": False,
    "text.color": INK,
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "axes.formatter.useoffset": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlelocation": "left",
    "axes.titlesize": 10.5,
    "axes.titleweight": "bold",
    "grid.color": FAINT,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "lines.linewidth": 1.6,
    "legend.frameon": False,
    "svg.hashsalt": "grnm",
}


def styled[**Arguments, Drawn](draw: Callable[Arguments, Drawn]) -> Callable[Arguments, Drawn]:
    """Run a drawing function in our style, and leave Matplotlib's settings as they were."""

    @functools.wraps(draw)
    def draw_in_style(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Drawn:
        with mpl.rc_context(_SETTINGS):
            return draw(*args, **kwargs)

    return draw_in_style


class Picture(Figure):
    """A Matplotlib figure that saves atomically, and shows itself in a notebook."""

    @styled
    def encoded(self, kind: str) -> bytes:
        """The bytes of a "png", "svg" or "pdf" file."""
        stream = io.BytesIO()
        self.savefig(stream, format=kind)
        return stream.getvalue()

    def save(self, path: files.PathLike) -> None:
        """Write a `.png`, `.svg` or `.pdf` file."""
        suffix = checks.one_of("file type", Path(path).suffix.lower(), PICTURE_SUFFIXES)
        files.write_atomically(path, self.encoded(suffix[1:]))

    def _repr_png_(self) -> bytes:
        return self.encoded("png")


def new_picture(width: float, height: float) -> Picture:
    """An empty picture, sized in inches. Draw on it inside a `@styled` function."""
    return Picture((width, height), dpi=120, layout="constrained")


def add_legend(picture: Picture, colours: Mapping[str, str], marker: str = "") -> None:
    """One key for the whole picture, above it."""
    line: Any = "none" if marker else "-"
    handles = [Line2D([], [], color=c, marker=marker, linestyle=line) for c in colours.values()]
    columns = min(len(colours), int(picture.get_figwidth() / 1.5))
    picture.legend(handles, list(colours), loc="outside upper center", ncols=columns)


def fit_score_axis(axes: Axes, scores: Any) -> None:
    """Make the y axis logarithmic for costs of very different sizes, as early episodes have.

    Its label, which must be there already, then says so.
    """
    values = np.asarray(scores, np.float64)
    values = values[np.isfinite(values)]
    if values.size and values.max() < 0 and values.min() < 5 * values.max():
        nearest = -values.max() / 20
        steps = [1, 2, 5] if values.min() > 1000 * values.max() else [1]
        axes.set_yscale("symlog", linthresh=nearest)
        axes.set_ylabel(f"{axes.get_ylabel()} (log scale)")
        axes.set_ylim(1.15 * values.min(), values.max() / 1.15)
        axes.yaxis.set_major_locator(SymmetricalLogLocator(subs=steps, linthresh=nearest, base=10))
        axes.yaxis.set_major_formatter(lambda x, _: f"{x:g}".replace("-", "−"))
        axes.yaxis.set_minor_locator(NullLocator())
