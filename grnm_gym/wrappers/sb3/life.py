"""What a modulator has gathered on one SB3 model. The model keeps it, and saves it."""

from __future__ import annotations

import copy
import math
from typing import Any

from stable_baselines3 import PPO
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm

from grnm_gym.grn.driver import Driver
from grnm_gym.wrappers import update_signals as pace
from grnm_gym.wrappers.sb3 import knobs, probes
from grnm_gym.wrappers.sb3.stream import Stream

# A change that closes the first window early. RMSprop's first steps are ten times its later
# ones, and a whole window of them at too high a rate can ruin a policy for good.
_ALARMING_CHANGE = 0.5
# The smallest `target_kl` that leaves room for the change at which learners do best.
_ROOMY_KL = 0.01
_KEPT = ("timesteps", "peak_rate", "modulation", "updates", "window")


class Life:
    """A network's state, and the windows of gradient steps around which the model is probed."""

    def __init__(self, model: Any, driver: Driver, stream: Stream, past: Any) -> None:
        """Begin a call of `learn`. `past` is the last call's life, a saved one, or empty."""
        rule = "unclipped" if isinstance(model, OnPolicyAlgorithm) else "replayed"
        self.pace = pace.Pace("clipped" if isinstance(model, PPO) else rule)
        self.driver, self.stream = driver, stream
        self.timesteps, self.peak_rate = model.num_timesteps, 0.0
        self.modulation: dict[str, float] = {}
        self.updates, self.window = model._n_updates, dict[str, Any]()
        if isinstance(past, Life):
            if past.stream.last_observations is model._last_obs:  # the envs were not reset
                self.stream = past.stream
            past = past.state()
        if past:
            vars(self).update({name: copy.copy(past[name]) for name in _KEPT})
            vars(self.pace).update(past["pace"])
            same = past["envs"] == model.n_envs
            driver.restore(past["driver"] if same else past["driver"] | {"episodes": {}})
            driver.end_episodes(self.stream is stream)
        if self.updates != model._n_updates:  # it has trained without this callback
            self.updates, self.window = model._n_updates, {}
        self.peak_rate = max(self.peak_rate, knobs.peak_of(model, "learning_rate"))

    def state(self) -> dict[str, Any]:
        """All that outlasts a call, in Python's and NumPy's types alone."""
        state = {name: getattr(self, name) for name in _KEPT} | {"pace": vars(self.pace)}
        return state | {"driver": self.driver.state(), "envs": len(self.driver.episodes)}

    def __reduce__(self) -> tuple[Any, ...]:
        """Be saved as a plain dict, so that the model loads without this package."""
        return dict, (self.state(),)

    def before_training(self, model: Any, rate: float, own_rate: float) -> None:
        """Note that the model is about to train at `rate`."""
        if model.num_timesteps <= getattr(model, "learning_starts", 0):
            return
        if not self.window:
            measured = set(self.driver.supplied) & set(pace.MEASURED)
            probe = probes.take_probe(model) if measured else None
            self.window = {"probe": probe, "multipliers": [], "steps": 0, "taken": 0}
        # Against the peak, or the modulator would undo a decay that the user chose.
        self.peak_rate = max(self.peak_rate, own_rate)
        self.window["multipliers"].append(rate / self.peak_rate if self.peak_rate else 0.0)

    def count_step(self, *_: Any) -> None:
        """Note a gradient step of PPO's, whose `target_kl` may cut an update short."""
        if self.window:
            self.window["taken"] += 1

    def after_training(self, model: Any) -> bool:
        """Close the window if it is full, and say whether it was."""
        window, steps = self.window, model._n_updates - self.updates
        self.updates = model._n_updates
        if not (window and steps):
            return False
        if isinstance(model, PPO):  # which counts epochs
            steps = model.n_epochs * math.ceil(model.n_steps * model.n_envs / model.batch_size)
        window["steps"] += steps
        probe, full = window["probe"], window["steps"] >= pace.WINDOW
        if probe and (full or not self.pace.readings):
            shift = probes.shift_since(model, probe)
            if target_kl := getattr(model, "target_kl", None):
                # `target_kl` stops an update sooner at a higher rate, which would then look too
                # low. So scale the shift up to the whole planned update, and to the user's limit.
                planned = window["steps"] / max(1, window["taken"])
                shift = shift * planned * math.sqrt(max(1, _ROOMY_KL / target_kl))
            if full := full or pace.size_of(shift) > _ALARMING_CHANGE:
                multiplier = sum(window["multipliers"]) / len(window["multipliers"])
                self.pace.read(shift, multiplier, probe["certainty"])
        if full:
            self.window = {}
        return full
