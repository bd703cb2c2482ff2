"""Simpler ways to set parameters, which stand wherever a modulator can."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from grnm_gym import checks
from grnm_gym.compiled.readings import PARAMETERS
from grnm_gym.grn.network import in_blocks
from grnm_gym.grn.outputs import DEFAULT_OUTPUTS, Output, as_outputs
from grnm_gym.grn.signals import SCALE_FREE_SIGNALS, as_signals


@dataclass(frozen=True)
class Fixed:
    """Parameters that never change, each in [0, 1]. One left as None stays the agent's own."""

    alpha: float | None = None
    gamma: float | None = None
    lam: float | None = None
    epsilon: float | None = None

    def __post_init__(self) -> None:
        for name, value in self.at(0).items():
            object.__setattr__(self, name, checks.real(name, value, 0, 1))

    def at(self, episode: int) -> dict[str, float]:
        """The parameters that it sets, in any episode."""
        return {name: getattr(self, name) for name in PARAMETERS if getattr(self, name) is not None}


@dataclass(frozen=True)
class Decay:
    """Parameters that go from `start` toward `end`, halving the gap every `half_life` episodes."""

    start: Fixed
    end: Fixed
    half_life: float

    def __post_init__(self) -> None:
        if not (isinstance(self.start, Fixed) and isinstance(self.end, Fixed)):
            raise TypeError("start and end must each be a Fixed")
        if self.start.at(0).keys() != self.end.at(0).keys():
            raise ValueError("start and end must set the same parameters")
        object.__setattr__(self, "half_life", checks.positive("half_life", self.half_life))

    def at(self, episode: int) -> dict[str, float]:
        """The parameters in an episode, counted from 0."""
        left, end = 0.5 ** (episode / self.half_life), self.end.at(0)
        gaps = {name: start - end[name] for name, start in self.start.at(0).items()}
        return {name: min(1.0, end[name] + left * gap) for name, gap in gaps.items()}


class LinearMap:
    """x = logistic(matrix @ signals): what a network must beat to earn its keep.

    Args:
        matrix: A row per output and a column per signal. "constant" serves as the intercept.
        signals: As for `Modulator`.
        outputs: As for `Modulator`.
    """

    def __init__(
        self,
        matrix: ArrayLike,
        signals: str | Iterable[str] = SCALE_FREE_SIGNALS,
        outputs: str | Iterable[Output | str] = DEFAULT_OUTPUTS,
    ) -> None:
        self.signals, self.outputs = as_signals(signals), as_outputs(outputs)
        self.matrix = np.array(matrix, np.float64)
        shape = (len(self.outputs), len(self.signals))
        if self.matrix.shape != shape or not (np.abs(self.matrix) < 1e100).all():
            raise ValueError(f"matrix must be finite and of shape {shape}")
        self.matrix.flags.writeable = False  # an edit would not reach `weights`
        self.weights = in_blocks(self.matrix)
