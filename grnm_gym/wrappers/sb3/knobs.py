"""Where each of SB3's hyperparameters must be written in order to take effect."""

from __future__ import annotations

import math
from typing import Any

import torch
from stable_baselines3 import DQN, PPO, SAC
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.utils import FloatSchedule

# The values that each may take. Relative outputs are held within them.
LIMITS = {
    "learning_rate": (0.0, math.inf),
    "gamma": (0.0, 1.0),
    "gae_lambda": (0.0, 1.0),
    "ent_coef": (0.0, math.inf),
    "target_entropy": (-math.inf, math.inf),
    "clip_range": (0.0, math.inf),
    "exploration_rate": (0.0, 1.0),
    "tau": (0.0, 1.0),
}

# SB3 reads these while it collects a rollout, and the others only when it trains.
READ_IN_ROLLOUTS = ("gamma", "gae_lambda", "exploration_rate", "tau")

# SB3's names for the parameters of our own agents.
RENAMED = {"alpha": "learning_rate", "lam": "gae_lambda", "epsilon": "exploration_rate"}

# A model attribute, of SB3's and Python's types alone, that holds the model's own settings while
# they are replaced. It is saved with the model, so no exception or checkpoint loses them.
LEDGER = "neuromodulation_ledger"


class Knob:
    """A hyperparameter that is a number, kept in one or more places of a model."""

    def __init__(self, model: Any, name: str, *places: tuple[Any, str]) -> None:
        self.model, self.name, self.places = model, name, places
        self.low, self.high = LIMITS[name]
        self.setting = getattr(*places[0])
        self._entry: list[Any] = []

    def own(self, remaining: float) -> float:
        """The value without modulation, when this fraction of training remains."""
        return float(self.setting)

    def write(self, value: float) -> None:
        """Put `value` in force."""
        if not self._entry:
            self._entry = [self.setting, None]
            vars(self.model).setdefault(LEDGER, {})[self.name] = self._entry
        if value != self._entry[1]:
            self._entry[1] = value
            self.put(self._as_setting(value))

    def _as_setting(self, value: float) -> Any:
        return value

    def put(self, setting: Any) -> None:
        """Store a setting in the form that SB3 keeps it in."""
        for owner, attribute in self.places:
            setattr(owner, attribute, setting)


class _ScheduleKnob(Knob):
    def own(self, remaining: float) -> float:
        return float(self.setting(remaining))

    def _as_setting(self, value: float) -> Any:
        return FloatSchedule(value)


class _SoftEntropyKnob(Knob):
    def put(self, setting: Any) -> None:
        super().put(setting)
        self.model.ent_coef_tensor = torch.tensor(float(setting), device=self.model.device)


def knobs_of(model: Any) -> dict[str, Knob]:
    """The hyperparameters that this model has, by name."""

    def plain(name: str, *copies: Any) -> Knob:
        return Knob(model, name, *[(owner, name) for owner in (model, *copies)])

    knobs: list[Knob] = [_ScheduleKnob(model, "learning_rate", (model, "lr_schedule"))]
    if isinstance(model, OnPolicyAlgorithm):
        buffer = model.rollout_buffer
        knobs += [plain("gamma", buffer), plain("ent_coef")]
        knobs.append(Knob(model, "gae_lambda", (buffer, "gae_lambda")))
    else:
        discounting = [model.replay_buffer] if hasattr(model.replay_buffer, "gamma") else []
        knobs += [plain("gamma", *discounting), plain("tau")]
    if isinstance(model, PPO):
        knobs.append(_ScheduleKnob(model, "clip_range", (model, "clip_range")))
    if isinstance(model, DQN):
        knobs.append(_ScheduleKnob(model, "exploration_rate", (model, "exploration_schedule")))
    if isinstance(model, SAC):
        fixed = _SoftEntropyKnob(model, "ent_coef", (model, "ent_coef"))
        knobs.append(fixed if model.ent_coef_optimizer is None else plain("target_entropy"))
    return {knob.name: knob for knob in knobs}


def restore(model: Any) -> None:
    """Give the model its own settings back, except any that the user has changed since."""
    knobs = knobs_of(model)
    for name, (setting, written) in vars(model).pop(LEDGER, {}).items():
        knob = knobs.get(name)
        if knob is not None and knob.own(0.0) == written == knob.own(1.0):
            knob.put(setting)
