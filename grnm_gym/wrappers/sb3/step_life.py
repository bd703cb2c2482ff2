"""A network that steps on every env step, at work on one SB3 model."""

import copy
import math
from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any

from stable_baselines3 import PPO

from grnm_gym.compiled.readings import TD_ERROR
from grnm_gym.wrappers import update_signals as pace
from grnm_gym.wrappers.hyperparameters import Wire, Wiring
from grnm_gym.wrappers.sb3 import knobs, probes
from grnm_gym.wrappers.sb3.life import Life
from grnm_gym.wrappers.sb3.stream import Stream

_KEPT = ("timesteps", "peak_rate", "modulation", "updates", "window")
# SB3 reads these while it collects a rollout, and the others only when it trains.
_READ_IN_ROLLOUTS = ("gamma", "gae_lambda", "exploration_rate", "tau")


class StepLife(Life, pace.Windows):
    """A network's state, and the windows of gradient steps around which the model is probed."""

    def __init__(
        self,
        model: Any,
        wiring: Wiring,
        wires: Mapping[str, Wire],
        past: Any,
        total: float | None,
        t_max: float | None,
    ) -> None:
        """Begin a call of `learn`. `past` is the last call's life, a saved one, or empty."""
        Life.__init__(self, model, wiring, wires)
        driver = wiring.driver(model.n_envs, t_max)
        pace.Windows.__init__(self, knobs.update_rule_of(model), driver)
        self.stream = stream = Stream(model, td_errors=bool(driver.needs & TD_ERROR))
        self.timesteps, self.updates = model.num_timesteps, model._n_updates
        self._step_wires = [name for name in wires if name in _READ_IN_ROLLOUTS]
        if isinstance(past, StepLife):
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
        self._budget = total or self.timesteps + model._total_timesteps - model.num_timesteps
        if not past:
            self.after_report()

    def state(self) -> dict[str, Any]:
        state = {name: getattr(self, name) for name in _KEPT} | {"pace": vars(self.pace)}
        return state | {"driver": self.driver.state(), "envs": len(self.driver.episodes)}

    def begin(self, hooks: ExitStack) -> None:
        if "exploration_rate" in self.modulation:
            self.model.exploration_rate = self.modulation["exploration_rate"]
        if isinstance(self.model, PPO):
            hooks.push(self.model.policy.optimizer.register_step_post_hook(self._count_step))

    def on_step(self, scope: dict[str, Any]) -> None:
        gamma = self.modulation.get("gamma", self.model.gamma)
        rewards, terminated, truncated, td_errors = self.stream.read(scope, gamma)
        self.timesteps += self.model.n_envs
        self.supply_custom()
        if len(rewards) == 1 and not self.driver.needs:  # a quicker way for the usual case
            self._outputs: Any = self.driver.step(rewards.item(), terminated[0], truncated[0])
        else:
            self._outputs = self.driver.step_many(rewards, terminated, truncated, td_errors)

    def after_step(self) -> None:
        self.write(self._step_wires)

    def value(self, wire: Wire, own: float) -> float:
        return wire.value(self._outputs[wire.slot], own)

    def multiple(self, wire: Wire, value: float, own: float) -> float:
        return value / own if own and not wire.complement else self._outputs[wire.slot]

    def before_training(self) -> dict[str, float]:
        model, remaining = self.model, knobs.remaining(self.model)
        own_rate, multiples = model.lr_schedule(remaining), self.write(self.wires)
        if model.num_timesteps > getattr(model, "learning_starts", 0):
            self.before_update(
                model.lr_schedule(remaining), own_rate, lambda: probes.take_probe(model)
            )
        return multiples

    def after_training(self) -> bool:
        """Close the window if it is full, and say whether it was."""
        model = self.model
        steps, self.updates = model._n_updates - self.updates, model._n_updates
        if steps and isinstance(model, PPO):  # which counts epochs
            steps = model.n_epochs * math.ceil(model.n_steps * model.n_envs / model.batch_size)
        target_kl = getattr(model, "target_kl", None)
        return self.after_update(steps, lambda probe: probes.shift_since(model, probe), target_kl)

    def after_report(self) -> None:
        self.supply(self.timesteps / max(1, self._budget))

    def end(self) -> None:
        self.stream.last_observations = self.model._last_obs

    def _count_step(self, *_: Any) -> None:
        """Note a gradient step of PPO's, whose `target_kl` may cut an update short."""
        if self.window:
            self.window["taken"] += 1
