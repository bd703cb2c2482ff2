"""The callback that lets a modulator drive an SB3 model's hyperparameters."""

from __future__ import annotations

import hashlib
import warnings
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from typing import Any

import msgspec
from stable_baselines3 import A2C, DQN, PPO, SAC, TD3
from stable_baselines3.common.callbacks import BaseCallback

from grnm_gym import checks
from grnm_gym.compiled.readings import INTERNAL, TD_ERROR
from grnm_gym.grn.driver import Driver
from grnm_gym.grn.loading import ModulatorLike, resolve
from grnm_gym.grn.signals import SIGNALS, needs_of
from grnm_gym.wrappers import update_signals as pace
from grnm_gym.wrappers.sb3 import knobs
from grnm_gym.wrappers.sb3.life import Life
from grnm_gym.wrappers.sb3.stream import Stream


class NeuromodulationCallback(BaseCallback):
    """Steps a modulator on every env step, and writes its outputs to a PPO, A2C, DQN, SAC or TD3.

    Other callbacks, checkpoints and the code after `learn` see the model's own settings. The
    modulator's state stays with the model, across calls of `learn`, `save` and `load`.

    Args:
        modulator: A shipped name, a `.json` path, a `Modulator` or a `Fixed`. The default moves
            only the learning rate, between 1/30 and 30 times the model's own.
        outputs: Which of the modulator's outputs to apply. The default is all that the model has.
        custom_signals: For each signal of your own, a function of the model that returns a number
            in [0, 1]. It is called on every step.
        t_max: The expected length of an episode, if the modulator reads "episode_time".
        total_timesteps: The steps of all calls of `learn` together, for "budget_used". The
            default is those up to the end of the current call.
        verbose: From 1, print each row of `history`.

    Attributes:
        modulation: The values last written, under SB3's names.
        history: A row for each window of at least 16 gradient steps, ready for
            `pandas.DataFrame`: `timesteps`, then what goes to SB3's logger, then the signals.
    """

    def __init__(
        self,
        modulator: ModulatorLike = "sb3",
        *,
        outputs: Iterable[str] | None = None,
        custom_signals: Mapping[str, Callable[[Any], float]] | None = None,
        t_max: float | None = None,
        total_timesteps: float | None = None,
        verbose: int = 0,
    ) -> None:
        super().__init__(verbose)
        self.modulator = resolve(modulator)
        self.modulation: dict[str, float] = {}
        self.history: list[dict[str, float]] = []
        names = [knobs.RENAMED.get(name, name) for name in self.modulator.driven]
        checks.distinct("outputs", names, len(knobs.LIMITS))
        self._names = [checks.one_of("hyperparameter", name, knobs.LIMITS) for name in names]
        self._multiples = self.modulator.multiples(foreign=True)
        self._chosen = None if outputs is None else self._choose(outputs)
        self._signals = self.modulator.signals
        self._custom_signals = dict(custom_signals or {})
        self._check_signals()
        if total_timesteps is not None:
            checks.positive("total_timesteps", total_timesteps)
        self._t_max, self._total = t_max, total_timesteps
        self._host: Any = None
        self._hooks = ExitStack()

    def _choose(self, outputs: Iterable[str]) -> list[str]:
        names = [outputs] if isinstance(outputs, str) else list(outputs)
        if not names:
            raise ValueError("outputs is empty, so nothing would be driven")
        return [checks.one_of("output", knobs.RENAMED.get(n, n), self._names) for n in names]

    def _check_signals(self) -> None:
        provided = [name for name in SIGNALS if not needs_of([name]) & INTERNAL]
        provided += pace.SIGNALS
        for name, function in self._custom_signals.items():
            if name in SIGNALS or name in provided:
                raise ValueError(f"{name!r} is a built-in signal; give yours another name")
            checks.one_of("signal", name, self._signals)
            if not callable(function):
                raise TypeError(f"the signal {name!r} must be a function of the model")
        for name in self._signals:
            if name in SIGNALS and name not in provided:
                raise ValueError(
                    f"the signal {name!r} reads the weights, traces or visits of one of our "
                    'agents, which an SB3 model lacks; use a modulator such as "sb3"'
                )
            if name not in provided and name not in self._custom_signals:
                raise ValueError(
                    f"the signal {name!r} is not built in ({', '.join(provided)}); supply it as "
                    f"custom_signals={{{name!r}: function of the model}}"
                )

    def _check_slot(self) -> None:
        # Checked often, since SB3 sets `parent` late and never starts a callback inside another.
        if self.parent is not None:
            raise ValueError(
                f"NeuromodulationCallback must see every step, so it cannot go inside "
                f"{type(self.parent).__name__}; pass both to learn() in a list"
            )

    def _init_callback(self) -> None:
        self._check_slot()
        if not isinstance(self.model, PPO | A2C | DQN | SAC | TD3):
            raise TypeError(
                "expected stable_baselines3's PPO, A2C, DQN, SAC, TD3 or a subclass, "
                f"not {type(self.model).__module__}.{type(self.model).__name__}"
            )
        self._hooks.close()  # an exception may have left hooks, and other values
        knobs.restore(self.model)

    def _on_training_start(self) -> None:
        self._check_slot()
        model: Any = self.model
        self._wire(model)
        self._take_up_life(model)
        if isinstance(model, PPO):
            self._hooks.push(model.policy.optimizer.register_step_post_hook(self._life.count_step))
        if self._step_wires:
            self._surround("on_step", lambda: self._write(self._step_wires))
        self._surround("on_rollout_end", self._before_training)
        self._surround("on_rollout_start", lambda: None)
        self._surround("on_training_end", self._hooks.close)

    def _surround(self, event: str, then: Callable[[], object]) -> None:
        """Let every callback handle an event with the model's own settings, and `then` go on."""
        outermost = self.locals["callback"]
        handle = getattr(outermost, event)

        def surrounded() -> Any:
            knobs.restore(self.model)
            result = handle()
            then()
            return result

        setattr(outermost, event, surrounded)
        self._hooks.callback(vars(outermost).pop, event, None)

    def _wire(self, model: Any) -> None:
        """Join the chosen outputs to the model. With none chosen, join all that it has."""
        has, wanted = knobs.knobs_of(model), self._chosen or self._names
        self._wires = {
            name: (slot, self.modulator.driven[slot] in self._multiples)
            for slot, name in enumerate(self._names)
            if name in wanted and name in has
        }
        self._step_wires = [name for name in self._wires if name in knobs.READ_IN_ROLLOUTS]
        for name, (slot, relative) in self._wires.items():
            output = self.modulator.outputs[slot]
            for end in () if relative else (output.low, output.high):
                checks.real(f"the range of output {output.name!r}", end, *knobs.LIMITS[name])
        if lacking := " or ".join(name for name in wanted if name not in has):
            message = f"this {type(model).__name__} has no {lacking} to drive, only "
            message += ", ".join(has)
            if self._chosen or not self._wires:
                raise ValueError(message)
            warnings.warn(f"{message}; choose with outputs=[...] to silence this", stacklevel=2)

    def _take_up_life(self, model: Any) -> None:
        """Go on from where this modulator last was on the model, in any callback or process."""
        content = [self.modulator.to_dict(provenance=False), *self._wires]
        key = hashlib.sha256(msgspec.json.encode(content, order="sorted")).hexdigest()
        lives = vars(model).setdefault("neuromodulation_lives", {})
        past = lives.get(key, {})
        for name, (_, relative) in self._wires.items():
            if relative and not past and knobs.peak_of(model, name) == 0:
                raise ValueError(
                    f"{name} is driven as a multiple of the model's own, which is 0; give the "
                    "model another, or make the output absolute"
                )
        stream = Stream(model, td_errors=bool(needs_of(self._signals) & TD_ERROR))
        # The model's own values may follow schedules, so the driver gives bare multiples.
        starts = dict.fromkeys(self._multiples)
        driver = Driver(self.modulator, starts, model.n_envs, self._t_max, foreign=True)
        life = self._life = lives[key] = Life(model, driver, stream, past)
        if self._host is not model:
            self._host, self.history = model, []
        self.modulation = life.modulation
        if "exploration_rate" in life.modulation:
            model.exploration_rate = life.modulation["exploration_rate"]
        self._budget = self._total or life.timesteps + model._total_timesteps - model.num_timesteps
        if not past:
            self._supply()

    def _supply(self) -> None:
        driver, signals = self._life.driver, self._life.pace.signals
        signals["budget_used"] = min(1.0, self._life.timesteps / max(1, self._budget))
        for name in signals.keys() & driver.supplied:
            driver.supply(name, signals[name])

    def _on_step(self) -> bool:
        self._check_slot()
        self._response = self._respond(self.model, self._life)
        return True

    def _respond(self, model: Any, life: Life) -> Any:
        gamma = self.modulation.get("gamma", model.gamma)
        rewards, terminated, truncated, td_errors = life.stream.read(self.locals, gamma)
        life.timesteps += model.n_envs
        for name, function in self._custom_signals.items():
            life.driver.supply(name, function(model))
        if len(rewards) == 1 and not life.driver.needs:  # a quicker way for the usual case
            return life.driver.step(rewards.item(), terminated[0], truncated[0])
        return life.driver.step_many(rewards, terminated, truncated, td_errors)

    def _write(self, names: Iterable[str]) -> dict[str, float]:
        """Put these outputs in force, and return the multiples among them."""
        multiples = {}
        for name in names:
            slot, relative = self._wires[name]
            value, own = knobs.write(self.model, name, self._response[slot], relative)
            self.modulation[name] = value
            if relative:
                multiples[f"{name}_multiple"] = value / own if own else self._response[slot]
        return multiples

    def _before_training(self) -> None:
        model, remaining = self.model, knobs.remaining(self.model)
        own_rate, multiples = model.lr_schedule(remaining), self._write(self._wires)
        self._report = self.modulation | multiples
        for name, value in self._report.items():
            self.logger.record(f"neuromodulation/{name}", value)
        self._life.before_training(model, model.lr_schedule(remaining), own_rate)

    def _on_rollout_start(self) -> None:
        if self._life.after_training(self.model):
            signals = self._life.driver.signals
            self.history.append({"timesteps": self.model.num_timesteps, **self._report, **signals})
            if self.verbose:
                print(", ".join(f"{name}={value:.7g}" for name, value in self.history[-1].items()))
            self._supply()

    def _on_training_end(self) -> None:
        model: Any = self.model
        model.policy.set_training_mode(False)  # as at a rollout's start: no dropout in a probe
        self._on_rollout_start()
        self._life.stream.last_observations = model._last_obs
        if "exploration_rate" in self._wires:
            model.exploration_rate = model.exploration_schedule(model._current_progress_remaining)
