"""The callback that lets a modulator drive an SB3 model's hyperparameters."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from typing import Any

import msgspec
from stable_baselines3 import A2C, DQN, PPO, SAC, TD3
from stable_baselines3.common.callbacks import BaseCallback

from grnm_gym import checks
from grnm_gym.compiled.readings import TD_ERROR
from grnm_gym.grn.loading import ModulatorLike, resolve
from grnm_gym.grn.signals import needs_of
from grnm_gym.wrappers.hyperparameters import Wiring, check_signals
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
        outputs: Which of the modulator's outputs to apply. The default is all that the model has,
            except those whose curve is "complement".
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
        self._wiring = Wiring(self.modulator, outputs)
        self._signals = self.modulator.signals
        self._custom_signals = dict(custom_signals or {})
        check_signals(self._signals, self._custom_signals)
        if total_timesteps is not None:
            checks.positive("total_timesteps", total_timesteps)
        self._t_max, self._total = t_max, total_timesteps
        self._host: Any = None
        self._hooks = ExitStack()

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
        self._wiring.check_held(model)
        self._wires = self._wiring.wires(model, knobs.knobs_of(model))
        self._step_wires = [name for name in self._wires if name in knobs.READ_IN_ROLLOUTS]

    def _take_up_life(self, model: Any) -> None:
        """Go on from where this modulator last was on the model, in any callback or process."""
        content = [self.modulator.to_dict(provenance=False), *self._wires]
        key = hashlib.sha256(msgspec.json.encode(content, order="sorted")).hexdigest()
        lives = vars(model).setdefault("neuromodulation_lives", {})
        past = lives.get(key, {})
        for name, wire in () if past else self._wires.items():
            wire.check_start(knobs.peak_of(model, name))
        stream = Stream(model, td_errors=bool(needs_of(self._signals) & TD_ERROR))
        driver = self._wiring.driver(model.n_envs, self._t_max)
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
        self._life.supply(self._life.timesteps / max(1, self._budget))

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
            wire = self._wires[name]
            output = self._response[wire.slot]
            value, own = knobs.write(self.model, wire, output)
            self.modulation[name] = value
            if wire.relative:
                plain = own and not wire.complement
                multiples[f"{name}_multiple"] = value / own if plain else output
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
