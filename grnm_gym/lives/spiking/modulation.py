"""What the population loop needs to let a modulator drive each agent's parameters."""

import numpy as np

from grnm_gym import checks
from grnm_gym.agents.spiking.agent import SpikingAgent
from grnm_gym.agents.spiking.design import SpikingDesign, checked
from grnm_gym.agents.spiking.network import BROOD
from grnm_gym.agents.spiking.parameters import RANGES
from grnm_gym.compiled.jit import records
from grnm_gym.compiled.readings import READINGS
from grnm_gym.grn.interface import BaseModulator
from grnm_gym.grn.response import EPISODE, LIFE, new_life, scalings_of
from grnm_gym.grn.signals import SIGNALS, needs_of

# A new life's record; a life and an episode for each of a brood, then a blank episode; the
# readings; the weights; the input of each of the agent's senses, or -1; each output's row.
Regulation = tuple[np.ndarray, ...]

_READABLE = [*SpikingAgent.senses, *(name for name in SIGNALS if not needs_of([name]))]
_NO_INDICES = np.zeros(0, np.int64)
_UNREGULATED = (
    *(records(kind, 0) for kind in (LIFE, LIFE, EPISODE, READINGS)),
    np.zeros(0),
    _NO_INDICES,
    _NO_INDICES,
)


def regulation_by(
    modulator: BaseModulator | None, design: SpikingDesign, continuous: bool, t_max: float | None
) -> Regulation:
    """Check that the modulator fits the design, and return the loop's arrays."""
    if modulator is None:
        return _UNREGULATED
    if not (isinstance(modulator, BaseModulator) and modulator.signals):
        raise TypeError(f"modulator must be a Modulator or a LinearMap, not {modulator!r}")
    for name in modulator.signals:
        checks.one_of("signal for a spiking agent", name, _READABLE)
    for name in modulator.driven:
        checks.one_of("parameter to drive", name, design.adjustable(continuous))
    for name, scaling in zip(
        modulator.driven, scalings_of(modulator, design.parameters), strict=True
    ):
        checked(name, scaling.floor)
        checked(name, scaling.ceiling)
    read = modulator.signals
    return (
        new_life(modulator, design.parameters, t_max),
        records(LIFE, BROOD),
        records(EPISODE, BROOD + 1),
        records(READINGS),
        modulator.packed,
        np.array([read.index(name) if name in read else -1 for name in SpikingAgent.senses]),
        np.array([list(RANGES).index(name) for name in modulator.driven]),
    )
