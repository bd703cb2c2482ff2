"""Fixed or decaying parameters at work, stepped as a `Regulator` is."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np

from grnm_gym import checks
from grnm_gym.grn.baselines import Decay, Fixed


class _Counts(msgspec.Struct, forbid_unknown_fields=True):
    finished: int
    running: list[bool]


class Schedule:
    """Counts the episodes of one env or several. Its methods are those of `Regulator`."""

    def __init__(self, baseline: Fixed | Decay, envs: int = 1) -> None:
        self._baseline = baseline
        self._running = np.zeros(envs, np.bool_)
        self.signals: dict[str, float] = {}
        self.restart()

    @property
    def values(self) -> dict[str, float]:
        return self._baseline.at(self._finished)

    def restart(self) -> None:
        self._running[:] = False
        self._count(0)

    def step(self, reward: Any, terminated: Any, truncated: Any, td_error: Any) -> list[float]:
        values = self._values  # an episode's last update still uses that episode's
        self._running[0] = True
        if terminated or truncated:
            self.end_episodes()
        return values

    def step_many(
        self, rewards: Any, terminated: Any, truncated: Any, td_errors: Any, valid: Any
    ) -> list[float]:
        values = self._values
        self._running |= valid
        self.end_episodes(np.logical_or(terminated, truncated))
        return values

    def end_episodes(self, which: Any = True) -> None:
        ended = self._running & which
        if ended.any():
            self._running ^= ended
            self._count(self._finished + int(ended.sum()))

    def state(self) -> dict[str, Any]:
        return {"finished": self._finished, "running": self._running.tolist()}

    def restore(self, state: Mapping[str, Any]) -> None:
        counts = msgspec.convert(state, _Counts)
        finished = checks.whole("finished", counts.finished, 0, checks.MAX_COUNT)
        self._running[:] = counts.running
        self._count(finished)

    def _count(self, finished: int) -> None:
        self._finished = finished
        self._values = list(self.values.values())
