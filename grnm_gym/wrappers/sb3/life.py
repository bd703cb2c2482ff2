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

_KEPT = ("timesteps", "peak_rate", "modulation", "updates", "window")


class Life(pace.Windows):
    """A network's state, and the windows of gradient steps around which the model is probed."""

    def __init__(self, model: Any, driver: Driver, stream: Stream, past: Any) -> None:
        """Begin a call of `learn`. `past` is the last call's life, a saved one, or empty."""
        rule = "unclipped" if isinstance(model, OnPolicyAlgorithm) else "replayed"
        super().__init__("clipped" if isinstance(model, PPO) else rule, driver)
        self.stream, self.timesteps = stream, model.num_timesteps
        self.modulation: dict[str, float] = {}
        self.updates = model._n_updates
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
        if model.num_timesteps > getattr(model, "learning_starts", 0):
            self.before_update(rate, own_rate, lambda: probes.take_probe(model))

    def count_step(self, *_: Any) -> None:
        """Note a gradient step of PPO's, whose `target_kl` may cut an update short."""
        if self.window:
            self.window["taken"] += 1

    def after_training(self, model: Any) -> bool:
        """Close the window if it is full, and say whether it was."""
        steps, self.updates = model._n_updates - self.updates, model._n_updates
        if steps and isinstance(model, PPO):  # which counts epochs
            steps = model.n_epochs * math.ceil(model.n_steps * model.n_envs / model.batch_size)
        target_kl = getattr(model, "target_kl", None)
        return self.after_update(steps, lambda probe: probes.shift_since(model, probe), target_kl)
