"""How the gradient search steps through a network's weights.

A step is `units * (noise @ basis)`. The basis mixes the columns, so that a step is not spent on
what all signals have in common, and the units give each row a size that suits its protein.
"""

from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np

from grnm_gym.grn.interface import BaseModulator
from grnm_gym.grn.modulator import Modulator
from grnm_gym.grn.outputs import SWITCH_POWER, Output
from grnm_gym.grn.sources import gate_of
from grnm_gym.optimizers.gradient import MirroredES
from grnm_gym.optimizers.whitening import whitening

_CENTRED: dict[str, Any] = {"sigma": 0.1, "rate": 1.5, "memory": 200}
_WHITENED: dict[str, Any] = {"sigma": 0.25, "rate": 3.0, "memory": 200, "halving": 15}
_AFAR: dict[str, Any] = {"sigma": 0.25, "rate": 1.4, "memory": 200, "halving": 80}
_SIGNAL_SPREAD = 0.3
# Where a blank network starts each output, as a multiple of the normaliser's level.
_FIRST_LEVELS = {"alpha": 0.4, "gamma": 2.0, "lam": 0.7, "epsilon": 0.1}
_BLANK_SPEED = 2.5  # the outputs follow the signals within a step or two


def blank_network(signals: Sequence[str], outputs: Sequence[Output]) -> Modulator:
    """A network without regulators that holds its outputs still, with a weight for each signal."""
    heard = list(dict.fromkeys(["constant", *signals]))
    weights = np.zeros((1 + len(outputs), len(heard)))
    weights[0, 0] = 1.0
    for row, output in enumerate(outputs, 1):
        power = 1 / SWITCH_POWER if output.steep else 1
        weights[row, 0] = _FIRST_LEVELS.get(output.name, 1.0) ** power
    return Modulator(weights=_BLANK_SPEED * weights, signals=heard, outputs=outputs)


def weight_search(
    start: BaseModulator,
    population: int,
    seed: int,
    moments: np.ndarray | None = None,
    closed: Collection[str] = (),
    afar: bool = False,
) -> MirroredES:
    """A gradient search whose vectors are `start.matrix`, flattened. See `steps_of`.

    From a start that is `afar` from any good network, the steps shrink more slowly.
    """
    settings = _CENTRED if moments is None else _AFAR if afar else _WHITENED
    steps = steps_of(start, moments, closed)
    pairs = population + population % 2
    return MirroredES(start.matrix.ravel(), population=pairs, seed=seed, steps=steps, **settings)


def steps_of(
    start: BaseModulator, moments: np.ndarray | None = None, closed: Collection[str] = ()
) -> Callable[[np.ndarray], np.ndarray]:
    """The function that turns standard noise into a step.

    Args:
        start: The modulator whose weights are searched.
        moments: Those of its inputs. With them steps are whitened, and small enough for switches.
        closed: Gates that never open. Nothing that acts while they are open may move: neither
            the weights behind them nor, if other gates do open, those that have no gate.
    """
    gates = np.array([*map(gate_of, start.inputs), *[""] * start.regulators])
    moving = ~np.isin(gates, list(closed))
    if closed and (moving & (gates != "")).any():
        moving &= gates != ""
    heard = np.flatnonzero(moving[: len(start.inputs)])
    basis, middling = np.diag(moving / _SIGNAL_SPREAD), np.full(len(gates), 0.5)
    if "constant" in start.inputs:
        middling[constant := start.inputs.index("constant")] = 1.0
        if moving[constant]:  # its weight shifts too, as if the other signals were centred on 0.5
            basis[heard, constant] = -0.5 / _SIGNAL_SPREAD
            basis[constant, constant] = 1.0
    if moments is not None:
        basis[np.ix_(heard, heard)] = whitening(moments[np.ix_(heard, heard)])
    units = _units(start, start.matrix @ middling, whitened=moments is not None)[:, None]
    return lambda noise: (units * (noise.reshape(start.matrix.shape) @ basis)).ravel()


def _units(start: BaseModulator, levels: np.ndarray, whitened: bool) -> np.ndarray:
    """How far a step moves each row, given the rows' sums at middling signals."""
    if start.logistic:
        return np.full(len(levels), 1.0 if whitened else 3.0)
    if start.regulators or levels[0] <= 0:
        # Such a network may rest on a balance of large weights, so only their size is a guide.
        sizes = np.sqrt(np.mean(start.matrix**2, axis=1))
        units = np.maximum(sizes, 0.3 * sizes.mean() or 1.0) * _SIGNAL_SPREAD
        return units / SWITCH_POWER if whitened else units
    # Each output settles in proportion to its sum, so the normaliser's can stay as it is.
    units = np.maximum(0.5 * levels[0], 0.8 * levels)
    if whitened:
        units[:] = levels[0] / SWITCH_POWER
    return units * (np.arange(len(levels)) > 0)
