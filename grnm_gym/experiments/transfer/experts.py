"""Networks of experts: groups of receptors, each of which is heard on one kind of task."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from grnm_gym.experiments.transfer.tasks import Niche
from grnm_gym.grn.modulator import Modulator
from grnm_gym.grn.outputs import SWITCH_OUTPUTS
from grnm_gym.grneat.receptors import genome_of_gains

# Where every expert starts, as multiples of the normaliser: α 0.5, γ 0.97, λ 0.76 and ε 0.003.
_FIRST_LEVELS = (1.0, 1.5, 1.15, 0.55)
_DELTA = 1e6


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
    """The modulator of some experts, each with its (outputs, receptors) gains."""
    receptors = ["constant"] * (1 + len(SWITCH_OUTPUTS))
    gains, targets = [1.0, *_FIRST_LEVELS], list(range(len(receptors)))
    for expert, rows in parts:
        for target, row in enumerate(rows.tolist(), 1):
            receptors += expert.receptors
            gains += row
            targets += [target] * len(row)
    genome = genome_of_gains(gains, targets, 1 + len(SWITCH_OUTPUTS), _DELTA)
    return Modulator(genome, receptors, SWITCH_OUTPUTS, provenance)
