"""Pictures of a comparison: learning curves, the spread of scores, and regret ratios."""

import itertools
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullLocator, StrMethodFormatter

from grnm_gym.lives.result import Result
from grnm_gym.reports.plots import style
from grnm_gym.reports.plots.style import Picture, styled
from grnm_gym.reports.summaries import Curves, Estimate

Colours = Mapping[str, str]  # by entry
Ratios = Mapping[str, Mapping[str, Estimate]]  # by entry, and then by task


@styled
def learning(
    results: Mapping[str, Mapping[str, Result]], curves: Mapping[str, Curves], colours: Colours
) -> Picture:
    """For each task, any learning curves beside the spread of whole lives' scores."""
    picture = style.new_picture(10 if curves else 6, 0.5 + 3.1 * len(results))
    widths = [3, 2] if curves else [1]
    grid = picture.subplots(len(results), len(widths), squeeze=False, width_ratios=widths)
    for task, row in zip(results, grid, strict=True):
        if task in curves:
            draw_curves(row[0], curves[task], colours)
        draw_spread(row[-1], results[task], colours)
        row[0].set_title(task)
    style.add_legend(picture, colours)
    return picture


@styled
def regret(
    ratios: Ratios, means: Mapping[str, Estimate], colours: Colours, against: str
) -> Picture:
    """Each entry's regret ratio on each task that has a best score, and their geometric mean."""
    if not ratios:
        raise ValueError("a regret ratio needs two entries, and a task with a best score")
    picture = style.new_picture(7.5, 1.6 + 0.5 * max(map(len, ratios.values())))
    draw_regret(axes := picture.subplots(), ratios, means, colours)
    axes.set_xlabel(f"regret, as a multiple of {against}'s (log scale; lower is better)")
    style.add_legend(picture, {label: colours[label] for label in ratios}, marker="o")
    return picture


def colours_of(labels: Sequence[str], against: str) -> dict[str, str]:
    """Each entry's colour. What the others are measured against is grey."""
    others = [label for label in labels if label != against]
    colours = dict(zip(others, itertools.cycle(style.COLOURS)))
    return {label: colours.get(label, style.GREY) for label in labels}


def draw_curves(axes: Axes, curves: Curves, colours: Colours) -> None:
    """Each entry's mean by episode, with its 95% band."""
    for label, (episodes, mean, *band) in curves.by_entry.items():
        axes.plot(episodes, mean, color=colours[label], marker="o" if len(mean) == 1 else "")
        axes.fill_between(episodes, *band, color=colours[label], alpha=0.18, linewidth=0)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    axes.set(xlabel=curves.unit, ylabel=curves.measure)
    style.fit_score_axis(axes, [rows[1] for rows in curves.by_entry.values()])


def draw_spread(axes: Axes, results: Mapping[str, Result], colours: Colours) -> None:
    """A box of each entry's scores, with whiskers to the extremes and a dot at the mean."""
    names = []
    for place, (label, result) in enumerate(results.items()):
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


def draw_regret(
    axes: Axes, ratios: Ratios, means: Mapping[str, Estimate], colours: Colours
) -> None:
    """Regret ratios with their intervals. Means are drawn only if there are several tasks."""
    tasks = list(dict.fromkeys(task for each in ratios.values() for task in each))
    means = means if len(tasks) > 1 else {}
    names = [*tasks, "geometric mean"] if means else tasks
    for index, (label, by_task) in enumerate(ratios.items()):
        shift = (index - (len(ratios) - 1) / 2) * 0.7 / len(ratios)
        for place, ratio in enumerate([*(by_task.get(task) for task in tasks), means.get(label)]):
            if ratio is not None:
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
    axes.grid(axis="y", visible=False)
