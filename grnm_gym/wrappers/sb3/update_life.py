"""A network that steps once per update, at work on one SB3 model."""

import functools
import math
from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any

import numpy as np
import torch

from grnm_gym.wrappers.hyperparameters import DERIVED, Wire, Wiring
from grnm_gym.wrappers.rollout_signals import DEFAULTS, replay_ratio
from grnm_gym.wrappers.sb3 import knobs
from grnm_gym.wrappers.sb3.life import Life
from grnm_gym.wrappers.sb3.stream import ends_of
from grnm_gym.wrappers.update_driver import EVERY, UpdateDriver

_USUAL_EPISODE = 200  # steps, for a `train_freq` that is counted in episodes


class UpdateLife(Life):
    """Gathers each rollout, and has the network answer it."""

    def __init__(
        self, model: Any, wiring: Wiring, wires: Mapping[str, Wire], past: Any, total: float | None
    ) -> None:
        """Begin a call of `learn`. `past` is the last call's life, a saved one, or empty."""
        super().__init__(model, wiring, wires)
        self._rule = knobs.update_rule_of(model)
        self._on_policy, self._normaliser = self._rule != "replayed", model.get_vec_normalize_env()
        self.step_wires = [n for n in ("exploration_rate", "target_update_interval") if n in wires]
        self._steps: list[tuple[Any, Any, Any]] = []
        self._trained, self._reported, self._due = False, -math.inf, False
        going_on = isinstance(past, UpdateLife) and past.last_observations is model._last_obs
        self.last_observations: Any = None  # where this call ends
        if going_on and not self._on_policy:
            self._steps = past._steps
        past = past.state() if isinstance(past, Life) else past
        own = self._own()
        self._before = past["before"] if past else self._steps_so_far(own)
        about = (
            self._rule,
            model.n_envs,
            model.action_space,
            knobs.peak_of(model, "learning_rate"),
        )
        self._updates = updates = UpdateDriver(wiring, wires, *about, self._before)
        self.driver = updates.network
        if past:
            updates.restore(past["updates"])
        if not going_on:
            updates.senses.end_episodes()
        end = updates.timesteps + len(self._steps) * model.n_envs + self._steps_left()
        # Someone who goes on past a finished budget will likely do so again.
        self._open = bool(past) and (past["open"] or end - self._steps_left() >= past["end"])
        self._end, self._budget = end, self._before + total if total else end * (1 + self._open)
        if not past:
            self._respond(own)
        elif "n_steps" in wires:
            updates.settings["n_steps"] = updates.rollout_length(own, self._steps_left())

    def state(self) -> dict[str, Any]:
        kept = {"before": self._before, "open": self._open, "end": self._end}
        return kept | {"updates": self._updates.state()}

    def begin(self, hooks: ExitStack) -> None:
        model = self.model
        if "exploration_rate" in self.wires:
            own = model.exploration_schedule(knobs.remaining(model))
            model.exploration_rate = self._updates.value("exploration_rate", own)
        if "n_steps" in self.wires:
            # Tied to the buffer's own reset, so that no exception leaves the two sizes apart.
            buffer = model.rollout_buffer
            buffer.reset = functools.partial(_reset_to_fit, model, buffer)
            hooks.callback(_release, model, buffer)
            self.write(["n_steps"])

    def value(self, wire: Wire, own: float) -> float:
        return self._updates.value(wire.name, own)

    def write(self, names: Any) -> dict[str, float]:
        multiples = super().write(name for name in names if name != "reward_scale")
        derived = [
            f"{name}_multiple" for name, wire in self.wires.items() if wire.output in DERIVED
        ]
        return {name: value for name, value in multiples.items() if name not in derived}

    def multiple(self, wire: Wire, value: float, own: float) -> float:
        return value / own if own else self._updates.output(wire)

    def on_step(self, scope: dict[str, Any]) -> None:
        self._scope = scope

    def after_step(self) -> None:
        """Only now, since another callback may have changed the rewards."""
        raw = self._normaliser is not None and not self._on_policy  # as DQN's buffer keeps them
        rewards = self._normaliser.get_original_reward() if raw else self._scope["rewards"].copy()
        self._steps.append((rewards, *ends_of(self._scope)))
        if self.step_wires:
            self.write(self.step_wires)

    def after_rollout(self) -> None:
        """Before other callbacks, so that they see the final advantages and may add to them."""
        self._due = self._on_policy or len(self._steps) * self.model.n_envs >= EVERY
        if not self._due:
            return
        own, (rewards, terminated, truncated) = (
            self._own(),
            map(np.array, zip(*self._steps, strict=True)),
        )
        self._steps = []
        if not self._on_policy:
            self._updates.read(own, rewards, terminated, truncated)
            return self._respond(own)
        buffer = self.model.rollout_buffer
        # SB3 has added the discounted value of what would have followed each time-out.
        rewards = np.where(truncated, rewards, buffer.rewards)
        self._updates.read(own, rewards, terminated, truncated, buffer.values, buffer.log_probs)
        self._respond(own)
        self._estimate_again(own, rewards, terminated[-1] | truncated[-1])

    def before_training(self) -> dict[str, float]:
        self._trained = True
        if "reward_scale" in self.wires:
            self.modulation["reward_scale"] = self._updates.settings["reward_scale"]
        return self.write(self.wires)

    def after_training(self) -> bool:
        if self._trained and self._rule == "clipped":
            self._updates.note_kl(self.model.logger.name_to_value.get("train/approx_kl", math.nan))
        timesteps = self._updates.timesteps
        news = self._trained and self._due and timesteps >= self._reported + EVERY
        self._trained, self._reported = False, timesteps if news else self._reported
        return news

    def end(self) -> None:
        self.last_observations = self.model._last_obs

    def _respond(self, own: Mapping[str, float]) -> None:
        self.supply_custom()
        self._updates.respond(own, max(1, self._budget), self._steps_left())

    def _steps_left(self) -> int:
        return self.model._total_timesteps - self.model.num_timesteps

    def _own(self) -> dict[str, float]:
        """The model's own settings. None of the modulator's is in force when this is called."""
        model, left = self.model, knobs.remaining(self.model)
        own = {name: getattr(model, name, None) for name in DEFAULTS[self._rule]}
        own |= {name: knobs.own_value(model, name, left) for name in own.keys() & self.knobs}
        if not self._on_policy:
            frequency, unit = model.train_freq
            own["train_freq"] = frequency * (1 if unit.value == "step" else _USUAL_EPISODE)
        return {"reward_scale": 1.0} | {n: value for n, value in own.items() if value is not None}

    def _steps_so_far(self, own: Mapping[str, float]) -> int:
        """Its count may have been reset, but not that of its updates."""
        model = self.model
        if self._on_policy:
            each = own["n_steps"] * model.n_envs / getattr(model, "n_epochs", 1)
        else:
            each = 1 / (replay_ratio(own, model.n_envs) or 1)
        return model._n_updates and max(model.num_timesteps, math.ceil(model._n_updates * each))

    def _estimate_again(self, own: Mapping[str, float], rewards: np.ndarray, ended: Any) -> None:
        """Work the advantages out anew, under the scale, γ and λ that the network has chosen."""
        buffer, now = self.model.rollout_buffer, {**own, **self._updates.settings}
        if all(now[name] == own[name] for name in ("reward_scale", "gamma", "gae_lambda")):
            return
        discounted = buffer.advantages[-1] + buffer.values[-1] - buffer.rewards[-1]
        last_values = torch.as_tensor(discounted / (buffer.gamma or 1))
        time_outs = (buffer.rewards - rewards) / (own["gamma"] or 1)
        buffer.rewards[:] = now["reward_scale"] * rewards + now["gamma"] * time_outs
        self.write(self.wires.keys() & {"gamma", "gae_lambda"})
        buffer.compute_returns_and_advantage(last_values, ended)


def _reset_to_fit(model: Any, buffer: Any) -> None:
    buffer.buffer_size = model.n_steps
    if hasattr(buffer, "hidden_state_shape"):  # RecurrentPPO's
        buffer.hidden_state_shape = (model.n_steps, *buffer.hidden_state_shape[1:])
    type(buffer).reset(buffer)


def _release(model: Any, buffer: Any) -> None:
    knobs.restore(model)
    if vars(buffer).pop("reset", None) and buffer.buffer_size != model.n_steps:
        _reset_to_fit(model, buffer)
