"""Simpler ways to set parameters, which stand wherever a modulator can."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from grnm_gym import checks, files
from grnm_gym.compiled.readings import PARAMETERS
from grnm_gym.grn.interface import BaseModulator
from grnm_gym.grn.network import as_matrix, in_blocks
from grnm_gym.grn.outputs import DEFAULT_OUTPUTS, Output, as_outputs
from grnm_gym.grn.signals import SCALE_FREE_SIGNALS, as_signals

_UNBOUNDED = ("learning_rate", "ent_coef", "clip_range", "vf_coef", "max_grad_norm")
COUNTS = ("n_steps", "n_epochs", "batch_size", "train_freq", "target_update_interval")


@dataclass(frozen=True, repr=False)
class Fixed(BaseModulator):
    """Parameters that never change. One left as None stays the agent's own.

    Those up to `optimism` are the linear learners', each in [0, 1]. The rest are PPO's, A2C's and
    DQN's, under SB3's names.
    """

    FORMAT, constant = "fixed", True

    alpha: float | None = None
    gamma: float | None = None
    lam: float | None = None
    epsilon: float | None = None
    bonus: float | None = None
    averaging: float | None = None
    centring: float | None = None
    optimism: float | None = None
    learning_rate: float | None = None
    gae_lambda: float | None = None
    ent_coef: float | None = None
    clip_range: float | None = None
    vf_coef: float | None = None
    max_grad_norm: float | None = None
    tau: float | None = None
    exploration_fraction: float | None = None
    exploration_final_eps: float | None = None
    n_steps: int | None = None
    n_epochs: int | None = None
    batch_size: int | None = None
    train_freq: int | None = None
    target_update_interval: int | None = None

    def __post_init__(self) -> None:
        for name, value in self.settings.items():
            if name in COUNTS:
                value = checks.whole(name, value, high=checks.MAX_COUNT)
            else:
                value = checks.real(name, value, 0, _highest(name))
            object.__setattr__(self, name, value)

    @property
    def settings(self) -> dict[str, Any]:
        """The parameters that it sets, as keyword arguments for the learner or for SB3's."""
        return {name: value for name in _NAMES if (value := getattr(self, name)) is not None}

    @property
    def outputs(self) -> tuple[Output, ...]:  # type: ignore[override]
        return tuple(Output(name, high=_highest(name)) for name in self.settings)

    @property
    def label(self) -> str:
        values = (f"{k}={v}" if k in COUNTS else f"{k}={v:.3g}" for k, v in self.settings.items())
        return f"Fixed({', '.join(values)})"

    def __repr__(self) -> str:
        return f"Fixed({', '.join(f'{name}={value}' for name, value in self.settings.items())})"

    def at(self, episode: int) -> dict[str, float]:
        """The parameters that it sets, in any episode."""
        return self.settings

    def _document(self) -> tuple[int, Any]:
        body = dict.fromkeys(PARAMETERS) | self.at(0)
        return (1 if len(body) == len(PARAMETERS) else 2), body  # version 2 added the others


_NAMES = tuple(each.name for each in fields(Fixed))


def _highest(name: str) -> float:
    return float(checks.MAX_COUNT) if name in (*_UNBOUNDED, *COUNTS) else 1.0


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
        return {
            name: min(_highest(name), end[name] + left * gap) if gap else end[name]
            for name, gap in gaps.items()
        }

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
