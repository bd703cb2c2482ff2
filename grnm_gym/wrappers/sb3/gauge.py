"""When an SB3 model is probed, so that each reading spans a window of gradient steps."""

from __future__ import annotations

import math
from typing import Any

from stable_baselines3 import PPO
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm

from grnm_gym.wrappers import pace
from grnm_gym.wrappers.sb3.probes import Probe, take_probe

# A change that closes the first window early. RMSprop's first steps are ten times its later
# ones, and a whole window of them at too high a rate can ruin a policy for good.
_ALARMING_CHANGE = 0.5


def update_rule(model: Any) -> str:
    """Which of `pace.UPDATE_RULES` the model follows."""
    if isinstance(model, OnPolicyAlgorithm):
        return "clipped" if isinstance(model, PPO) else "unclipped"
    return "replayed"


class Gauge:
    """Divides a call of `learn` into windows, and if `probing` gives `readings` one for each."""

    def __init__(self, model: Any, readings: pace.Pace, probing: bool) -> None:
        self._model, self._readings, self._probing = model, readings, probing
        self._first_step = getattr(model, "learning_starts", 0) + 1
        self._steps_per_update = 1
        if isinstance(model, PPO):  # which counts epochs
            self._steps_per_update = math.ceil(model.n_steps * model.n_envs / model.batch_size)
        self._multipliers: list[float] = []
        self._opened_at = 0
        self._probe: Probe | None = None

    def before_training(self, multiplier: float) -> None:
        """Note that the model is about to train, at this multiple of its own learning rate."""
        if self._model.num_timesteps < self._first_step:
            return
        if not self._multipliers:
            self._opened_at = self._model._n_updates
            self._probe = take_probe(self._model) if self._probing else None
        self._multipliers.append(multiplier)

    def after_training(self) -> bool:
        """Close the window if it is full, and say whether it was."""
        steps = (self._model._n_updates - self._opened_at) * self._steps_per_update
        if not self._multipliers or (steps < pace.WINDOW and not self._alarmed()):
            return False
        if self._probe is not None:
            multiplier = sum(self._multipliers) / len(self._multipliers)
            self._readings.read(self._probe.shift(), multiplier, self._probe.certainty)
        self._multipliers = []
        return True

    def _alarmed(self) -> bool:
        if self._probe is None or self._readings.readings:
            return False
        return pace.size_of(self._probe.shift()) > _ALARMING_CHANGE
