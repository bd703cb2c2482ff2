"""Pictures of measures that are compared across optimiser runs."""

from collections.abc import Mapping, Sequence

import numpy as np

from grnm_gym.reports.plots import style
from grnm_gym.reports.plots.style import Picture, add_legend, new_picture, styled


@styled
def plot_runs(panels: Mapping[str, Mapping[str, np.ndarray]]) -> Picture:
    """A panel for each measure, with a dot for each run of each named network, and their mean."""
    picture = new_picture(3 * len(panels), 3)
    row = picture.subplots(1, len(panels), squeeze=False)[0]
    for axes, (title, groups) in zip(row, panels.items(), strict=True):
        for x, (values, colour) in enumerate(zip(groups.values(), style.COLOURS, strict=False)):
            axes.plot(x + np.linspace(-0.2, 0.2, len(values)), values, "o", color=colour, ms=4)
            axes.hlines(np.mean(values), x - 0.35, x + 0.35, color=colour)
        axes.set_xticks(range(len(groups)), list(groups), rotation=30, ha="right")
        axes.set_title(title)
        axes.grid(False, axis="x")
    return picture


@styled
def plot_curves(
    x: Sequence[float] | np.ndarray,
    panels: Mapping[str, Mapping[str, np.ndarray]],
    colours: Mapping[str, str],
    label: str,
    evenly: bool = False,
) -> Picture:
    """A panel for each measure, with each named (runs, x) array's mean and standard error.

    `evenly` spaces the values of x alike, whatever their size.
    """
    picture = new_picture(max(7.5, 2.8 * len(panels)), 3.3)
    row = picture.subplots(1, len(panels), squeeze=False)[0]
    places = np.arange(len(x)) if evenly else x
    for axes, (title, groups) in zip(row, panels.items(), strict=True):
        for name, runs in groups.items():
            mean, error = runs.mean(axis=0), runs.std(axis=0) / np.sqrt(max(len(runs) - 1, 1))
            axes.plot(places, mean, color=colours[name])
            axes.fill_between(
                places, mean - error, mean + error, color=colours[name], alpha=0.15, lw=0
            )
        if evenly:
            axes.set_xticks(places, [f"{value:g}" for value in x])
        axes.set(title=title, xlabel=label)
    add_legend(picture, {name: colours[name] for name in groups})
    return picture
