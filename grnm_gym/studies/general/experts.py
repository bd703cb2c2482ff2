"""Networks of experts: groups of receptors, each of which is heard on one kind of task."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from grnm_gym.grn.modulator import Modulator
from grnm_gym.grn.outputs import SWITCH_OUTPUTS
from grnm_gym.studies.general.tasks import Niche

# Where every expert starts, as multiples of the normaliser: α 0.5, γ 0.97, λ 0.76 and ε 0.003.
_FIRST_LEVELS = (1.0, 1.5, 1.15, 0.55)
_SPEED = 300.0  # the normaliser's weight: so large that the outputs follow the signals at once
_LARGEST_GAIN = 10.0


class Expert(NamedTuple):
    """A receptor per output for each of some signals, all multiplied by one gate.

    Attributes:
        gate: The signal, or product, that is 1 on the niche's tasks and 0 on others.
        niche: The tasks that it evolves on.
        hears: Its signals.
        spares: Further signals that it hears only until it is pruned.
    """

    gate: str
    niche: Niche
    hears: tuple[str, ...]
    spares: tuple[str, ...] = ()

    @property
    def receptors(self) -> list[str]:
        """What each output's receptors hear."""
        signals = ("constant", *sorted(self.hears + self.spares))
        return [f"{self.gate}*{signal}" for signal in signals]


def assemble(
    parts: Sequence[tuple[Expert, np.ndarray]], provenance: Mapping[str, Any] | None = None
) -> Modulator:
    """The modulator of some experts, each with its weights as multiples of the normaliser's."""
    inputs = ["constant", *(name for expert, _ in parts for name in expert.receptors)]
    gains = np.hstack([rows for _, rows in parts]).clip(-_LARGEST_GAIN, _LARGEST_GAIN)
    weights = _SPEED * np.column_stack([[1.0, *_FIRST_LEVELS], np.pad(gains, ((1, 0), (0, 0)))])
    return Modulator(None, inputs, SWITCH_OUTPUTS, provenance, weights=weights)
