"""A picture of a modulator's network."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.image import AxesImage
from matplotlib.patches import FancyArrowPatch

from grnm_gym.grn.interface import BaseModulator
from grnm_gym.grn.sources import factors_of
from grnm_gym.reports.plots import style
from grnm_gym.reports.plots.style import Picture, styled

_ARROWS_A_TARGET = 4
_WEAKEST_ARROW = 0.15  # of the strongest into the same protein
_MOST_NAMED = 40
_PANELS_A_ROW = 4
_SCALE = "weight, as a share of the largest"

# By gate, each source's name and its weights on the targets.
type Panels = dict[tuple[str, ...], list[tuple[str, np.ndarray]]]


@styled
def network(modulator: BaseModulator, title: str) -> Picture:
    """The strongest links as a diagram, beside all as a matrix. With gates, a matrix for each."""
    outputs = [style.SYMBOLS.get(name, name) for name in modulator.driven]
    outputs = outputs if modulator.logistic else ["normaliser", *outputs]
    regulators = [f"r{number + 1}" for number in range(modulator.regulators)]
    panels = _by_gate([*modulator.inputs, *regulators], modulator.matrix)
    if genome := getattr(modulator, "genome", None):
        title = f"{title}   β {genome.beta:.3g}, δ {genome.delta:.3g}"
    if list(panels) == [()]:
        weights = _scaled(modulator.matrix)
        return _wiring(weights, list(modulator.inputs), outputs, regulators, title)
    return _gated(panels, outputs + regulators, title)


def _by_gate(sources: list[str], weights: np.ndarray) -> Panels:
    """A gate that only narrows another one shares that one's panel."""
    products = [tuple(factors_of(source)) for source in sources]
    gates = sorted({product[:-1] for product in products} - {()}, key=len)
    panels: Panels = {(): []}
    for product, column in zip(products, weights.T, strict=True):
        gate = next((each for each in gates if product[:-1][: len(each)] == each), ())
        panels.setdefault(gate, []).append((" × ".join(product[len(gate) :]), column))
    return panels


def _scaled(weights: np.ndarray) -> np.ndarray:
    return weights / (np.abs(weights).max() or 1)


def _gated(panels: Panels, targets: list[str], title: str) -> Picture:
    panels = {gate: links for gate, links in panels.items() if links}
    columns = min(len(panels), _PANELS_A_ROW)
    rows = -(-len(panels) // columns)
    picture = style.new_picture(11, 0.4 + 4.2 * rows)
    for place, (gate, links) in enumerate(panels.items(), 1):
        axes = picture.add_subplot(rows, columns, place)
        names, weights = zip(*links, strict=True)
        image = _draw_matrix(axes, _scaled(np.array(weights)), targets, list(names))
        axes.set_title(" ×\n".join(gate) or "no gate", size=9)
    picture.colorbar(image, ax=picture.axes, label=f"{_SCALE} in its panel", shrink=0.8 / rows)
    picture.supxlabel(title)
    return picture


def _wiring(
    weights: np.ndarray, signals: list[str], outputs: list[str], regulators: list[str], title: str
) -> Picture:
    names = [*signals, *outputs, *regulators]
    inputs, first_regulator = len(signals), len(names) - len(regulators)
    targets = list(range(inputs, len(names)))
    sources = [*range(inputs), *range(first_regulator, len(names))]
    picture = style.new_picture(11, min(9, 3 + 0.22 * max(inputs, len(outputs), len(regulators))))
    diagram, matrix = picture.subplots(1, 2, width_ratios=[3, 2])
    # Regulators lie on a curve, so that the links between them do not hide each other.
    places = np.concatenate(
        [_column(0, inputs), _column(1, len(outputs)), _column(0.42, len(regulators), bulge=0.18)]
    )
    _draw_links(diagram, weights, places[sources], places[targets])
    diagram.scatter(*places.T, s=90, color=style.INK, zorder=3)
    for index, (name, place) in enumerate(zip(names, places, strict=True)):
        if index < first_regulator:
            side, align = (-10, "right") if index < inputs else (10, "left")
            diagram.annotate(
                name, place, (side, 0), textcoords="offset points", ha=align, va="center"
            )
        elif len(regulators) <= _MOST_NAMED:
            disc = {"boxstyle": "circle", "facecolor": "white", "edgecolor": style.INK}
            diagram.text(*place, name, ha="center", va="center", size=8, bbox=disc, zorder=4)
    diagram.set(xlim=(-0.05, 1.05), ylim=(1.08, -0.04))
    diagram.set_axis_off()
    diagram.set_title(title)
    image = _draw_matrix(matrix, weights, [names[i] for i in sources], [names[i] for i in targets])
    picture.colorbar(image, ax=matrix, label=_SCALE)
    matrix.set(xlabel="from", ylabel="to")
    style.add_legend(picture, {"enhances": style.BLUE, "inhibits": style.RED})
    return picture


def _column(x: float, count: int, bulge: float = 0) -> np.ndarray:
    y = (np.arange(count) + 0.5) / max(count, 1)
    return np.column_stack([x + bulge * np.sin(np.pi * y), y])


def _draw_links(axes: Axes, weights: np.ndarray, sources: np.ndarray, targets: np.ndarray) -> None:
    for row, target in zip(weights, targets, strict=True):
        for source in np.argsort(-np.abs(row))[:_ARROWS_A_TARGET]:
            strength = abs(row[source])
            # A protein's pull on itself shows in the matrix only.
            if strength <= _WEAKEST_ARROW * np.abs(row).max() or (sources[source] == target).all():
                continue
            arrow = FancyArrowPatch(
                sources[source],
                target,
                arrowstyle="-|>",
                connectionstyle="arc3,rad=0.12",
                mutation_scale=10,
                shrinkA=8,
                shrinkB=10,
                color=style.BLUE if row[source] > 0 else style.RED,
                linewidth=0.4 + 2.4 * strength,
                alpha=0.25 + 0.6 * strength,
            )
            axes.add_patch(arrow)


def _draw_matrix(axes: Axes, weights: np.ndarray, columns: list[str], rows: list[str]) -> AxesImage:
    shades = LinearSegmentedColormap.from_list("", [style.RED, "white", style.BLUE])
    image = axes.imshow(weights, shades, vmin=-1, vmax=1, aspect="auto", interpolation="nearest")
    if max(weights.shape) <= _MOST_NAMED:
        axes.set_xticks(range(len(columns)), columns, rotation=90)
        axes.set_yticks(range(len(rows)), rows)
    axes.grid(visible=False)
    return image
