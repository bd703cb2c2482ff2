"""Pictures of a comparison: learning curves, the spread of scores, and regret ratios."""

from __future__ import annotations

import itertools
import math
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullLocator, StrMethodFormatter

from grnm_gym.experiments import statistics
from grnm_gym.reports.plots import style
from grnm_gym.reports.plots.style import Picture, styled

if TYPE_CHECKING:
    from grnm_gym.experiments.comparison_results import Comparison


@styled
def learning(comparison: Comparison) -> Picture:
    """For each task, the learning curves beside the spread of whole lives' scores."""
    tasks, colours = list(comparison.results), colours_of(comparison)
    curves = any(task is not None for task in comparison.tasks.values())
    picture = style.new_picture(10 if curves else 6, 0.5 + 3.1 * len(tasks))
    widths = [3, 2] if curves else [1]
    grid = picture.subplots(len(tasks), len(widths), squeeze=False, width_ratios=widths)
    for task, row in zip(tasks, grid, strict=True):
        if curves:
            draw_curves(row[0], comparison, task)
        draw_spread(row[-1], comparison, task)
        row[0].set_title(task)
    style.add_legend(picture, colours)
    return picture


@styled
def regret(comparison: Comparison) -> Picture:
    """Each entry's regret ratio on each task that has a best score, and their geometric mean."""
    picture = style.new_picture(7.5, 1.6 + 0.5 * len(comparison.results))
    colours = draw_regret(picture.subplots(), comparison)
    style.add_legend(picture, colours, marker="o")
    return picture


def colours_of(comparison: Comparison) -> dict[str, str]:
    """Each entry's colour. What the others are measured against is grey."""
    others = [label for label in comparison.labels if label != comparison.against]
    colours = dict(zip(others, itertools.cycle(style.COLOURS)))
    return {label: colours.get(label, style.GREY) for label in comparison.labels}


def draw_curves(axes: Axes, comparison: Comparison, task: str) -> None:
    """The mean of each episode with its 95% band, over the lives that did not diverge."""
    by_steps = getattr(comparison.tasks[task], "score", None) == "steps"
    colours, drawn = colours_of(comparison), []
    for label, result in comparison.results[task].items():
        lives = (-result.lengths if by_steps else result.returns)[np.isfinite(result.scores)]
        if not len(lives):
            continue
        # Long lives are averaged over stretches of episodes, or the curve would be all noise.
        starts = np.arange(0, lives.shape[1], math.ceil(lives.shape[1] / 100))
        sizes = np.diff(starts, append=lives.shape[1])
        episodes, lives = starts + (sizes + 1) / 2, np.add.reduceat(lives, starts, axis=1) / sizes
        mean, *band = np.transpose([statistics.mean(each) for each in lives.T])
        axes.plot(episodes, mean, color=colours[label], marker="o" if len(mean) == 1 else "")
        axes.fill_between(episodes, *band, color=colours[label], alpha=0.18, linewidth=0)
        drawn.append(mean)
    style.fit_score_axis(axes, drawn)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    axes.set(xlabel="episode", ylabel="− steps" if by_steps else "return")


def draw_spread(axes: Axes, comparison: Comparison, task: str) -> None:
    """A box of each entry's scores, with whiskers to the extremes and a dot at the mean."""
    colours, names = colours_of(comparison), []
    for place, (label, result) in enumerate(comparison.results[task].items()):
        names.append(f"{label}\n({result.diverged} diverged)" if result.diverged else label)
        scores, colour = result.scores[np.isfinite(result.scores)], colours[label]
        if scores.size:
            worst, low, median, high, best = np.quantile(scores, [0, 0.25, 0.5, 0.75, 1])
            axes.plot([worst, best], [place, place], "|-", color=colour, linewidth=1)
            axes.barh(place, high - low, 0.55, low, color=colour, alpha=0.35)
            axes.plot([median, median], [place - 0.27, place + 0.27], color=colour)
            axes.plot(result.mean, place, "o", color=style.INK, markersize=3.5)
    axes.use_sticky_edges = False
    axes.set_yticks(range(len(names)), names)
    axes.xaxis.set_major_locator(MaxNLocator(5))
    axes.set(xlabel="score of a life (higher is better)", ylim=(len(names) - 0.5, -0.5))
    axes.grid(axis="y", visible=False)


def draw_regret(axes: Axes, comparison: Comparison) -> dict[str, str]:
    """Regret ratios with their intervals. Returns the colours that it used."""
    if not (ratios := comparison.regret_ratios()):
        raise ValueError("a regret ratio needs two entries, and a task with a best score")
    colours = {label: colours_of(comparison)[label] for label in ratios}
    tasks = list(dict.fromkeys(task for each in ratios.values() for task in each))
    means = comparison.mean_regret_ratios() if len(tasks) > 1 else {}
    names = [*tasks, "geometric mean"] if means else tasks
    for index, (label, by_task) in enumerate(ratios.items()):
        shift = (index - (len(ratios) - 1) / 2) * 0.7 / len(ratios)
        for place, ratio in enumerate([*map(by_task.get, tasks), means.get(label)]):
            if isinstance(ratio, statistics.Estimate):
                axes.plot(ratio[1:], [place + shift] * 2, color=colours[label])
                axes.plot(ratio.value, place + shift, "o", color=colours[label], markersize=5)
    axes.axvline(1, color=style.GREY, linewidth=1.2)
    axes.set_xscale("log", base=2)
    low, high = axes.get_xlim()
    if high < 8 * low:
        axes.xaxis.set_major_locator(MaxNLocator(8, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.set_xlabel(f"regret, as a multiple of {comparison.against}'s (lower is better)")
    axes.grid(axis="y", visible=False)
    return colours
