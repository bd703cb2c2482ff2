"""Simpler ways to set parameters, which stand wherever a modulator can."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from grnm_gym import checks, files
from grnm_gym.compiled.readings import PARAMETERS, TUNABLE
from grnm_gym.grn.interface import BaseModulator
from grnm_gym.grn.network import as_matrix, in_blocks
from grnm_gym.grn.outputs import DEFAULT_OUTPUTS, Output, as_outputs
from grnm_gym.grn.signals import SCALE_FREE_SIGNALS, as_signals


@dataclass(frozen=True)
class Fixed(BaseModulator):
    """Parameters that never change, each in [0, 1]. One left as None stays the agent's own."""

    FORMAT, constant = "fixed", True

    alpha: float | None = None
    gamma: float | None = None
    lam: float | None = None
    epsilon: float | None = None
    bonus: float | None = None
    averaging: float | None = None
    centring: float | None = None
    optimism: float | None = None

    def __post_init__(self) -> None:
        for name, value in self.at(0).items():
            object.__setattr__(self, name, checks.real(name, value, 0, 1))

    @property
    def outputs(self) -> tuple[Output, ...]:  # type: ignore[override]
        return tuple(map(Output, self.at(0)))

    @property
    def label(self) -> str:
        return f"Fixed({', '.join(f'{name}={value:.3g}' for name, value in self.at(0).items())})"

    def at(self, episode: int) -> dict[str, float]:
        """The parameters that it sets, in any episode."""
        return {name: getattr(self, name) for name in TUNABLE if getattr(self, name) is not None}

    def _document(self) -> tuple[int, Any]:
        body = dict.fromkeys(PARAMETERS) | self.at(0)
        return (1 if len(body) == len(PARAMETERS) else 2), body  # version 2 added the levers


@dataclass(frozen=True)
class Decay(BaseModulator):
    """Parameters that go from `start` toward `end`, halving the gap every `half_life` episodes."""

    FORMAT = "decay"

    start: Fixed
    end: Fixed
    half_life: float

    def __post_init__(self) -> None:
        if not (isinstance(self.start, Fixed) and isinstance(self.end, Fixed)):
            raise TypeError("start and end must each be a Fixed")
        if self.start.at(0).keys() != self.end.at(0).keys():
            raise ValueError("start and end must set the same parameters")
        object.__setattr__(self, "half_life", checks.positive("half_life", self.half_life))

    @property
    def outputs(self) -> tuple[Output, ...]:  # type: ignore[override]
        return self.start.outputs

    def at(self, episode: int) -> dict[str, float]:
        """The parameters in an episode, counted from 0."""
        left, end = 0.5 ** (episode / self.half_life), self.end.at(0)
        gaps = {name: start - end[name] for name, start in self.start.at(0).items()}
        return {name: min(1.0, end[name] + left * gap) for name, gap in gaps.items()}

    def _document(self) -> tuple[int, Any]:
        (version, start), (_, end) = self.start._document(), self.end._document()
        return version, {"start": start, "end": end, "half_life": self.half_life}


@dataclass(frozen=True, init=False, eq=False)
class LinearMap(BaseModulator):
    """x = logistic(matrix @ signals): what a network must beat to be worth having.

    Args:
        matrix: A row per output and a column per signal. "constant" serves as the intercept.
        signals: As for `Modulator`.
        outputs: As for `Modulator`.
        provenance: How it was made, as JSON values.
        name: What results call it.
    """

    FORMAT, logistic = "linear-map", True

    matrix: np.ndarray = field()
    signals: tuple[str, ...] = field()
    outputs: tuple[Output, ...] = field()
    provenance: dict[str, Any] = field(repr=False)
    name: str | None = field()

    def __init__(
        self,
        matrix: ArrayLike,
        signals: str | Iterable[str] = SCALE_FREE_SIGNALS,
        outputs: str | Iterable[Output | str] = DEFAULT_OUTPUTS,
        provenance: Mapping[str, Any] | None = None,
        name: str | None = None,
    ) -> None:
        signals, outputs = as_signals(signals), as_outputs(outputs)
        matrix = as_matrix("matrix", matrix)
        if matrix.shape != (shape := (len(outputs), len(signals))):
            raise ValueError(f"matrix must be of shape {shape}, not {matrix.shape}")
        vars(self).update(matrix=matrix, packed=in_blocks(matrix), signals=signals, inputs=signals)
        vars(self).update(outputs=outputs, provenance=files.as_json(provenance or {}), name=name)

    def with_matrix(self, matrix: np.ndarray) -> LinearMap:
        return LinearMap(matrix, self.signals, self.outputs)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, LinearMap) and self._document() == other._document()

    def __hash__(self) -> int:
        return hash((self.signals, self.outputs))

    def _document(self) -> tuple[int, Any]:
        return 1, {"matrix": self.matrix.tolist(), "signals": self.signals, "outputs": self.outputs}
