"""A picture of an evolution's log."""

from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np
from matplotlib.ticker import MaxNLocator

from grnm_gym.reports.plots import style
from grnm_gym.reports.plots.style import Picture, styled


class _Generation(msgspec.Struct):
    generation: int
    best: float | None
    median: float | None
    species_sizes: dict[str, int] = {}
    proteins: float | None = None


@styled
def evolution(log: Sequence[dict[str, Any]], title: str) -> Picture:
    """Scores by generation, and for GRNEAT its species and the size of its genomes."""
    try:
        records = msgspec.convert(log, list[_Generation])
    except msgspec.ValidationError as error:
        raise ValueError(f"{title} is not the log of an evolution: {error}") from None
    if not records:
        raise ValueError(f"{title} has not finished a generation yet")
    generations, best, median, proteins = np.array(
        [(each.generation, each.best, each.median, each.proteins) for each in records], np.float64
    ).T
    species = list(dict.fromkeys(name for each in records for name in each.species_sizes))
    heights = [2.6, 1.4, 1] if species else [2.6]
    picture = style.new_picture(8, 0.8 + sum(heights))
    rows = picture.subplots(len(heights), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    marker = "." if len(records) < 30 else ""
    rows[0].plot(generations, best, color=style.BLUE, marker=marker)
    rows[0].plot(generations, median, color=style.GREY, marker=marker)
    rows[0].set(title=title, ylabel="score")
    style.fit_score_axis(rows[0], [best, median])
    if species:
        sizes = [[each.species_sizes.get(name, 0) for each in records] for name in species]
        rows[1].stackplot(generations, sizes, colors=style.COLOURS, alpha=0.8, linewidth=0)
        rows[1].set_ylabel("genomes, by species")
        rows[2].plot(generations, proteins, color=style.INK, marker=marker)
        rows[2].set_ylabel("proteins")
    rows[-1].set_xlabel("generation")
    rows[-1].xaxis.set_major_locator(MaxNLocator(integer=True))
    style.add_legend(picture, {"best candidate": style.BLUE, "median": style.GREY})
    return picture
