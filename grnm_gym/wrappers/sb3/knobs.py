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
    **dict.fromkeys(["learning_rate", "ent_coef", "clip_range"], (0.0, math.inf)),
    **dict.fromkeys(["gamma", "gae_lambda", "exploration_rate", "tau"], (0.0, 1.0)),
    "target_entropy": (-math.inf, math.inf),
}

# SB3 reads these while it collects a rollout, and the others only when it trains.
READ_IN_ROLLOUTS = ("gamma", "gae_lambda", "exploration_rate", "tau")

# SB3's names for the parameters of our own agents.
RENAMED = {"alpha": "learning_rate", "lam": "gae_lambda", "epsilon": "exploration_rate"}

# A model attribute, of SB3's and Python's types alone, that holds the model's own settings while
# they are replaced. It is saved with the model, so no exception loses them.
LEDGER = "neuromodulation_ledger"


def knobs_of(model: Any) -> dict[str, list[tuple[Any, str]]]:
    """The hyperparameters that this model has, and the owner and attribute of each copy."""
    knobs = {"learning_rate": [(model, "lr_schedule")], "gamma": [(model, "gamma")]}
    if isinstance(model, OnPolicyAlgorithm):
        buffer = model.rollout_buffer
        knobs |= {"ent_coef": [(model, "ent_coef")], "gae_lambda": [(buffer, "gae_lambda")]}
    else:
        buffer = model.replay_buffer
        knobs["tau"] = [(model, "tau")]
    if hasattr(buffer, "gamma"):
        knobs["gamma"].append((buffer, "gamma"))
    if isinstance(model, PPO):
        knobs["clip_range"] = [(model, "clip_range")]
    elif isinstance(model, DQN):
        knobs["exploration_rate"] = [(model, "exploration_schedule")]
    elif isinstance(model, SAC) and model.ent_coef_optimizer is None:
        knobs["ent_coef"] = [(model, "ent_coef_tensor"), (model, "ent_coef")]
    elif isinstance(model, SAC):
        knobs["target_entropy"] = [(model, "target_entropy")]
    return knobs


def peak_of(model: Any, name: str) -> float:
    """The largest magnitude that the model's own schedule reaches."""
    setting = getattr(*knobs_of(model)[name][0])
    return max(abs(float(_at(setting, percent / 100))) for percent in range(101))


def remaining(model: Any) -> float:
    """As SB3 is about to compute it, so that a neutral multiple of a schedule is exact."""
    return 1.0 - float(model.num_timesteps) / float(model._total_timesteps)


def write(model: Any, name: str, output: float, relative: bool) -> tuple[float, float]:
    """Put an output in force until `restore`. Return the value written, and the model's own."""
    ledger, (low, high) = vars(model).setdefault(LEDGER, {}), LIMITS[name]
    if name in ledger:
        raise ValueError(f"two callbacks drive {name}; choose for each with outputs=[...]")
    for owner, attribute in reversed(knobs_of(model)[name]):
        setting = getattr(owner, attribute)
        own = float(_at(setting, remaining(model)))
        # Past the budget a schedule may leave its range. A multiple never takes it further out.
        value = min(max(high, own), max(min(low, own), output * own)) if relative else output
        ledger[name] = [setting, value, *ledger.get(name, ())]
        _put(owner, attribute, value)
    return value, own


def restore(model: Any) -> None:
    """Give the model its own settings back, except any that the user has changed since."""
    for name, entry in vars(model).pop(LEDGER, {}).items():
        for index, (owner, attribute) in enumerate(knobs_of(model).get(name, ())):
            setting, written = (entry * 2)[2 * index : 2 * index + 2]  # one pair may serve both
            now = getattr(owner, attribute)
            if _at(now, 0.0) == written == _at(now, 1.0):
                _put(owner, attribute, setting)


def _at(setting: Any, left: float) -> Any:
    return setting(left) if callable(setting) else setting


def _put(owner: Any, attribute: str, value: Any) -> None:
    """Store a value in the form that SB3 keeps it in."""
    now = getattr(owner, attribute)
    if torch.is_tensor(now):
        value = torch.tensor(float(value), device=now.device)
    elif callable(now) and not callable(value):
        value = FloatSchedule(value)
    setattr(owner, attribute, value)
