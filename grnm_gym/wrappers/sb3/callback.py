"""The callback that lets a modulator drive an SB3 model's hyperparameters."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from stable_baselines3 import A2C, DQN, PPO, SAC, TD3
from stable_baselines3.common.callbacks import BaseCallback

from grnm_gym import checks
from grnm_gym.compiled.readings import INTERNAL, TD_ERROR
from grnm_gym.grn.baselines import Decay, Fixed
from grnm_gym.grn.driver import Driver
from grnm_gym.grn.loading import ModulatorLike, resolve
from grnm_gym.grn.response import Scaling
from grnm_gym.grn.signals import SIGNALS, needs_of
from grnm_gym.wrappers import binding, pace
from grnm_gym.wrappers.sb3 import knobs, wiring
from grnm_gym.wrappers.sb3.gauge import Gauge, update_rule
from grnm_gym.wrappers.sb3.stream import Stream


class NeuromodulationCallback(BaseCallback):
    """Steps a modulator on every env step, and writes its outputs to a PPO, A2C, DQN, SAC or TD3.

    When `learn` returns, the model has its own settings back. The network's state lasts across
    calls of `learn` on one model, and starts afresh on another.

    Args:
        modulator: A shipped name, a `.json` path, a `Modulator` or a `Fixed`. The default moves
            only the learning rate, between 1/30 and 30 times the model's own.
        outputs: Which of the modulator's outputs to apply. The default is all that the model has.
        custom_signals: For each signal of your own, a function of the model that returns a number
            in [0, 1]. It is called on every step.
        t_max: The expected length of an episode, if the modulator reads "episode_time".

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
    ) -> None:
        super().__init__()
        self.modulator = resolve(modulator)
        self.modulation: dict[str, float] = {}
        self.history: list[dict[str, float]] = []
        self._outputs = wiring.outputs_of(self.modulator)
        self._chosen = None if outputs is None else self._choose(outputs)
        self._signals = getattr(self.modulator, "signals", ())
        self._custom_signals = dict(custom_signals or {})
        self._check_signals()
        self._t_max = t_max
        self._host: Any = None

    def _choose(self, outputs: Iterable[str]) -> list[str]:
        known = [knobs.RENAMED.get(output.name, output.name) for output in self._outputs]
        names = [outputs] if isinstance(outputs, str) else list(outputs)
        if not names:
            raise ValueError("outputs is empty, so nothing would be driven")
        return [checks.one_of("output", knobs.RENAMED.get(name, name), known) for name in names]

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

    def _on_training_start(self) -> None:
        model: Any = self.model
        if not isinstance(model, PPO | A2C | DQN | SAC | TD3):
            raise TypeError(
                f"expected PPO, A2C, DQN, SAC, TD3 or a subclass, not {type(model).__name__}"
            )
        if self.parent is not None:
            raise ValueError(
                f"NeuromodulationCallback must see every step, so it cannot go inside "
                f"{type(self.parent).__name__}; pass both to learn() in a list"
            )
        knobs.restore(model)  # an exception or a checkpoint may have left other values
        self._wires = wiring.wire(model, self._outputs, self._chosen)
        self._step_wires = [w for w in self._wires if w.knob.name in knobs.READ_IN_ROLLOUTS]
        self._peak_rate = wiring.peak_of(knobs.knobs_of(model)["learning_rate"])
        if self._host != (model, model.n_envs):
            self._begin_life(model)
        elif self._regulator is not None and model.num_timesteps == 0:
            self._regulator.end_episodes()
        self._stream = Stream(model, td_errors=bool(needs_of(self._signals) & TD_ERROR))
        self._gauge = Gauge(model, self._pace, any(s in pace.MEASURED for s in self._signals))
        self._supply()

    def _begin_life(self, model: Any) -> None:
        self._pace = pace.Pace(update_rule(model))
        self._episodes = 0
        self.history = []
        self._regulator: Driver | None = None
        if not isinstance(self.modulator, Fixed | Decay):
            most = 1 / binding.NEUTRAL_ALPHA
            scalings = {
                output.name: Scaling(most, binding.SLOWEST_MULTIPLE, most)
                for output in self._outputs
                if binding.needs_start(output, foreign=True) and not output.relative
            }
            self._regulator = Driver(self.modulator, model.n_envs, self._t_max, scalings)
        self._host = (model, model.n_envs)

    def _remaining(self) -> float:
        """As SB3 is about to compute it, so that a neutral multiple of a schedule is exact."""
        return 1.0 - float(self.model.num_timesteps) / float(self.model._total_timesteps)

    def _supply(self) -> None:
        if self._regulator is not None:
            used = self.model.num_timesteps / max(1, self.model._total_timesteps)
            self._pace.signals["budget_used"] = min(1.0, used)
            for name in self._regulator.supplied:
                if name in self._pace.signals:
                    self._regulator.supply(name, self._pace.signals[name])

    def _on_step(self) -> bool:
        self._response = self._respond()
        if self._step_wires:
            self._write(self._step_wires, self._remaining())
        return True

    def _write(self, wires: list[wiring.Wire], remaining: float) -> None:
        for wire in wires:
            value = self.modulation[wire.knob.name] = wire.value(self._response, remaining)
            wire.knob.write(value)

    def _respond(self) -> Any:
        rewards, terminated, truncated, td_errors = self._stream.read(self.locals)
        if self._regulator is None:
            schedule: Any = self.modulator
            self._episodes += sum(terminated) + sum(truncated)
            return list(schedule.at(self._episodes).values())
        for name, function in self._custom_signals.items():
            self._regulator.supply(name, function(self.model))
        if len(rewards) == 1 and not self._regulator.needs:  # a quicker way for the usual case
            return self._regulator.step(rewards.item(), terminated[0], truncated[0])
        return self._regulator.step_many(rewards, terminated, truncated, td_errors)

    def _on_rollout_end(self) -> None:
        remaining = self._remaining()
        self._write(self._wires, remaining)
        self._report = dict(self.modulation)
        for wire in self._wires:
            if wire.relative:
                name, own = wire.knob.name, wire.knob.own(remaining)
                multiple = self.modulation[name] / own if own else self._response[wire.slot]
                self._report[f"{name}_multiple"] = multiple
        for name, value in self._report.items():
            self.logger.record(f"neuromodulation/{name}", value)
        # Against the schedule's peak, or the modulator would undo a decay that the user chose.
        rate = self.model.lr_schedule(remaining)
        self._gauge.before_training(rate / self._peak_rate if self._peak_rate else 0.0)

    def _on_rollout_start(self) -> None:
        if self._gauge.after_training():
            signals = {} if self._regulator is None else self._regulator.signals
            self.history.append({"timesteps": self.model.num_timesteps, **self._report, **signals})
            self._supply()

    def _on_training_end(self) -> None:
        model: Any = self.model
        model.policy.set_training_mode(False)  # as at a rollout's start: no dropout in a probe
        self._on_rollout_start()
        knobs.restore(model)
        if isinstance(model, DQN):
            model.exploration_rate = model.exploration_schedule(model._current_progress_remaining)
