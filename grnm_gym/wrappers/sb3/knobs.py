"""Where each of SB3's hyperparameters must be written in order to take effect."""

from collections.abc import Callable
from typing import Any

import torch
from stable_baselines3 import A2C, DQN, SAC
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.utils import FloatSchedule

from grnm_gym.wrappers import update_signals

# A model attribute, of SB3's and Python's types alone, that holds the model's own settings while
# they are replaced. It is saved with the model, so no exception loses them.
LEDGER = "neuromodulation_ledger"
_ON_THE_MODEL = {"learning_rate": "lr_schedule", "exploration_rate": "exploration_schedule"}
_ON_THE_MODEL |= {name: name for name in ("n_steps", "target_update_interval", "gradient_steps")}


def update_rule_of(model: Any) -> str:
    """The signal that tells a modulator how this model learns."""
    if isinstance(model, OnPolicyAlgorithm):
        return "unclipped" if isinstance(model, A2C) else "clipped"
    return "replayed"


def knobs_of(model: Any, counts: bool = False) -> dict[str, list[tuple[Any, str]]]:
    """The hyperparameters that this model has, and the owner and attribute of each copy.

    The `counts` are those that only a network that steps once per update can drive.
    """
    knobs = {"learning_rate": [(model, "lr_schedule")], "gamma": [(model, "gamma")]}
    rule = update_rule_of(model)
    if rule != "replayed":
        buffer, whole = model.rollout_buffer, ["n_steps"]
        knobs |= {"ent_coef": [(model, "ent_coef")], "gae_lambda": [(buffer, "gae_lambda")]}
    else:
        buffer, whole = model.replay_buffer, ["target_update_interval", "gradient_steps"]
        knobs["tau"] = [(model, "tau")]
    if counts:
        knobs |= {name: [(model, name)] for name in whole}
    if hasattr(buffer, "gamma"):
        knobs["gamma"].append((buffer, "gamma"))
    if rule == "clipped":
        knobs["clip_range"] = [(model, "clip_range")]
    elif isinstance(model, DQN):
        knobs["exploration_rate"] = [(model, "exploration_schedule")]
    elif isinstance(model, SAC) and model.ent_coef_optimizer is None:
        knobs["ent_coef"] = [(model, "ent_coef_tensor"), (model, "ent_coef")]
    elif isinstance(model, SAC):
        knobs["target_entropy"] = [(model, "target_entropy")]
    return knobs


def own_value(model: Any, name: str, left: float) -> Any:
    """A setting, where this share of the call remains."""
    return _at(getattr(*_places(model, name)[0]), left)


def peak_of(model: Any, name: str) -> float:
    """The largest magnitude that the model's own schedule reaches."""
    setting = getattr(*_places(model, name)[0])
    return update_signals.peak_of(lambda left: _at(setting, left))


def remaining(model: Any) -> float:
    """As SB3 is about to compute it, so that a neutral multiple of a schedule is exact."""
    return 1.0 - float(model.num_timesteps) / float(model._total_timesteps)


def write(model: Any, name: str, value_for: Callable[[float], float]) -> tuple[float, float]:
    """Put an output in force until `restore`. Return the value written, and the model's own."""
    ledger = vars(model).setdefault(LEDGER, {})
    if name in ledger:
        raise ValueError(f"two callbacks drive {name}; choose for each with outputs=[...]")
    for owner, attribute in reversed(_places(model, name)):
        setting = getattr(owner, attribute)
        own = float(_at(setting, remaining(model)))
        value = value_for(own)
        ledger[name] = [setting, value, *ledger.get(name, ())]
        _put(owner, attribute, value)
    return value, own


def restore(model: Any) -> None:
    """Give the model its own settings back, except any that the user has changed since."""
    for name, entry in vars(model).pop(LEDGER, {}).items():
        for index, (owner, attribute) in enumerate(_places(model, name)):
            setting, written = (entry * 2)[2 * index : 2 * index + 2]  # one pair may serve both
            now = getattr(owner, attribute)
            if _at(now, 0.0) == written == _at(now, 1.0):
                _put(owner, attribute, setting)


def _places(model: Any, name: str) -> list[tuple[Any, str]]:
    """As `knobs_of`, but quick for those that are written on every step."""
    if name in _ON_THE_MODEL:
        return [(model, _ON_THE_MODEL[name])]
    return knobs_of(model).get(name, [])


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
