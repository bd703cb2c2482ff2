"""A picture of one life: what the modulator read, what it set, and what came of it."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.image import AxesImage

from grnm_gym.lives.trace import Trace
from grnm_gym.reports.plots import style
from grnm_gym.reports.plots.style import Picture, styled

_COLUMNS = 900
_LONGEST_HORIZON = 10_000


@styled
def life(trace: Trace, title: str) -> Picture:
    """Signals as shaded rows, a line for each output, and the episodes' returns and lengths."""
    heights = [0.2 * len(trace.signals) + 0.1] * bool(trace.signals)
    heights += [0.8] * (len(trace.outputs) + 2)
    picture = style.new_picture(10, 1 + 1.1 * sum(heights))
    rows = list(picture.subplots(len(heights), sharex=True, height_ratios=heights))
    rows[0].set_title(title)
    if trace.signals:
        shades = draw_signals(above := rows.pop(0), trace)
        picture.colorbar(shades, above.inset_axes((1.01, 0, 0.012, 1)), ticks=[0, 1])
    for index, (name, values) in enumerate(trace.outputs.items()):
        colour = style.COLOURS[index % len(style.COLOURS)]
        if name == "gamma" and values.max() <= 1:
            _draw_horizon(rows[index], values, trace, colour)
            continue
        _draw_series(rows[index], values, trace, colour)
        rows[index].update_datalim([(0, 0)])  # or a constant output would show its rounding
        rows[index].autoscale_view()
        rows[index].set_ylabel(style.SYMBOLS.get(name, name), rotation=0, ha="right", va="center")
    for axes, name, values in zip(rows[-2:], ("return", "steps"), trace.history, strict=True):
        axes.stairs(values, baseline=None, color=style.INK, linewidth=1.2)
        axes.set_ylabel(name, rotation=0, ha="right", va="center")
    rows[-1].set(xlabel="episodes done", xlim=(0, len(trace.history.lengths)))
    return picture


def draw_signals(axes: Axes, trace: Trace) -> AxesImage:
    """A row for each signal, from white at 0 to black at 1."""
    lengths = trace.history.lengths
    shades = [_in_columns(values, trace)[0] for values in trace.signals.values()]
    extent = (0, len(lengths), len(shades) - 0.5, -0.5)
    image = axes.imshow(
        shades, "Greys", vmin=0, vmax=1, aspect="auto", extent=extent, interpolation="nearest"
    )
    axes.hlines(np.arange(len(shades) - 1) + 0.5, 0, len(lengths), "white", linewidth=2)
    axes.set_yticks(range(len(shades)), list(trace.signals))
    axes.grid(visible=False)
    return image


def draw_outputs(axes: Axes, trace: Trace, colours: Mapping[str, str]) -> None:
    """All outputs on one scale, from 0 to 1."""
    for name, values in trace.outputs.items():
        _draw_series(axes, values, trace, colours[name])
    axes.set(xlim=(0, len(trace.history.lengths)), ylim=(-0.03, 1.03))


def _draw_horizon(axes: Axes, gamma: np.ndarray, trace: Trace, colour: str) -> None:
    """γ itself looks flat, though 0.99 and 0.999 differ tenfold in how far the learner looks."""
    _draw_series(axes, 1 / np.maximum(1 - gamma, 1 / _LONGEST_HORIZON), trace, colour)
    axes.set(yscale="log", ylim=(0.7, 2 * _LONGEST_HORIZON))
    axes.set_yticks([1, 100, _LONGEST_HORIZON], ["1", "100", f"≥ {_LONGEST_HORIZON:,}"])
    axes.minorticks_off()
    axes.set_ylabel("horizon\n1 / (1 − γ)\n(log scale)", rotation=0, ha="right", va="center")


def _draw_series(axes: Axes, values: np.ndarray, trace: Trace, colour: str) -> None:
    mean, least, most = _in_columns(values, trace)
    episodes = (np.arange(_COLUMNS) + 0.5) * len(trace.history.lengths) / _COLUMNS
    axes.fill_between(episodes, least, most, color=colour, alpha=0.2, linewidth=0)
    axes.plot(episodes, mean, color=colour, linewidth=1)


def _in_columns(values: np.ndarray, trace: Trace) -> tuple[np.ndarray, ...]:
    """The mean, least and most in each column of the picture.

    Every episode gets the same width, or the long first ones would squeeze out the rest.
    """
    lengths = trace.history.lengths / trace.stride
    episodes = np.arange(_COLUMNS) * len(lengths) / _COLUMNS
    starts = np.interp(episodes, range(len(lengths) + 1), [0, *lengths.cumsum()]).astype(int)
    sizes = np.diff(starts, append=len(values)).clip(1)
    sums, least, most = (each.reduceat(values, starts) for each in (np.add, np.minimum, np.maximum))
    return sums / sizes, least, most
