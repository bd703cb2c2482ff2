"""Which of a model's hyperparameters each of a modulator's outputs drives."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from grnm_gym import checks
from grnm_gym.grn.baselines import Decay, Fixed
from grnm_gym.grn.interface import BaseModulator
from grnm_gym.grn.outputs import Output
from grnm_gym.wrappers import binding
from grnm_gym.wrappers.sb3.knobs import LIMITS, RENAMED, Knob, knobs_of


class Wire(NamedTuple):
    """Output number `slot` sets `knob`, directly or as a multiple of the model's own value."""

    slot: int
    knob: Knob
    relative: bool

    def value(self, outputs: Sequence[float], remaining: float) -> float:
        """What the knob should be, when this fraction of training remains."""
        output, knob = outputs[self.slot], self.knob
        return min(knob.high, output * knob.own(remaining)) if self.relative else output


def outputs_of(modulator: BaseModulator) -> tuple[Output, ...]:
    """Its outputs, after a check that each names a different one of SB3's hyperparameters."""
    names = [RENAMED.get(name, name) for name in modulator.driven]
    checks.distinct("outputs", names, len(LIMITS))
    for name in names:
        checks.one_of("hyperparameter", name, LIMITS)
    if isinstance(modulator, Fixed | Decay):
        return tuple(Output(name) for name in names)
    return modulator.outputs


def peak_of(knob: Knob) -> float:
    """The largest magnitude that the model's own schedule reaches."""
    return max(abs(knob.own(remaining)) for remaining in np.linspace(0, 1, 101).tolist())


def wire(model: Any, outputs: Sequence[Output], chosen: Sequence[str] | None) -> list[Wire]:
    """Join the chosen outputs to the model. With none chosen, join all that it has."""
    knobs, wires, lacking = knobs_of(model), [], []
    for slot, output in enumerate(outputs):
        name = RENAMED.get(output.name, output.name)
        if chosen is not None and name not in chosen:
            continue
        if name not in knobs:
            lacking.append(name)
            continue
        knob, relative = knobs[name], binding.needs_start(output, foreign=True)
        if not relative:
            for end in (output.low, output.high):
                checks.real(f"the range of output {output.name!r}", end, knob.low, knob.high)
        elif peak_of(knob) == 0:
            raise ValueError(
                f"{name} is driven as a multiple of the model's own, which is 0; give the model "
                "another, or make the output absolute"
            )
        wires.append(Wire(slot, knob, relative))
    if lacking:
        message = (
            f"this {type(model).__name__} has no {' or '.join(lacking)} to drive, "
            f"only {', '.join(knobs)}"
        )
        if chosen is not None or not wires:
            raise ValueError(message)
        warnings.warn(f"{message}; choose with outputs=[...] to silence this", stacklevel=2)
    return wires
