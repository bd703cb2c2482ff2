"""A modulator at work on our PPO, A2C or DQN, as the callback has it work on SB3's."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import gymnasium as gym
import numpy as np

from grnm_gym.agents.neural.agent import Life, NeuralAgent
from grnm_gym.compiled.readings import TD_ERROR
from grnm_gym.envs.catalogue import protocol_of
from grnm_gym.grn.loading import ModulatorLike, resolve
from grnm_gym.grn.signals import needs_of
from grnm_gym.wrappers import update_signals as pace
from grnm_gym.wrappers.hyperparameters import LIMITS, Wiring, check_signals

_EXPLORATION = ("exploration_initial_eps", "exploration_final_eps")


class NeuralModulation:
    """Runs lives of a `PPO`, `A2C` or `DQN` whose settings a modulator drives.

    Before each update the network takes one step for each env step since the last, and its
    outputs apply to that update. It reads the signals that `NeuromodulationCallback` does.

    Args:
        agent: The learner. It has its own settings back after each life.
        modulator: A shipped name, a `.json` path, a `Modulator`, a `Fixed` or a `Decay`.
        outputs: Which of the modulator's outputs to apply. By default all but the complements.
        custom_signals: For each signal of your own, a function of the learner that returns a
            number in [0, 1]. It is called before each update.
        t_max: The expected length of an episode, for "episode_time". Built-in envs know theirs.

    Attributes:
        modulation: The values last written, under SB3's names.
        replaced: The settings that it drives without regard to the learner's own values.
    """

    def __init__(
        self,
        agent: NeuralAgent,
        modulator: ModulatorLike = "sb3",
        *,
        outputs: Iterable[str] | None = None,
        custom_signals: Mapping[str, Callable[[Any], float]] | None = None,
        t_max: float | None = None,
    ) -> None:
        if not isinstance(agent, NeuralAgent):
            raise TypeError(f"expected our PPO, A2C or DQN, not {agent!r}; see Neuromodulation")
        self.agent: Any = agent
        self.modulator = resolve(modulator)
        self.modulation: dict[str, float] = {}
        self._custom_signals = dict(custom_signals or {})
        check_signals(self.modulator.signals, self._custom_signals)
        for name in self.modulator.signals:
            if needs_of([name]) & TD_ERROR:
                raise ValueError(
                    f"the signal {name!r} needs a TD error on every step, which our "
                    f'{agent.algorithm} does not give; use a modulator such as "sb3"'
                )
        self._wiring = Wiring(self.modulator, outputs)
        self._wiring.check_held(agent)
        self._wires = self._wiring.wires(agent, drivable(agent), strict=True)
        self.replaced = {name for name, wire in self._wires.items() if not wire.relative}
        if t_max is None and isinstance(agent.env, gym.Env):
            t_max = getattr(protocol_of(agent.env), "t_max", None)
        self._t_max = t_max
        self._begin(None)

    @property
    def signals(self) -> dict[str, float]:
        """The signals that the network last read."""
        return self._driver.signals

    def live(
        self,
        env: Any = None,
        *,
        seed: int | None = None,
        before_update: Callable[[Any], Any] | None = None,
        **options: Any,
    ) -> Life:
        """As the learner's own `live`, with a modulator that has seen nothing yet.

        `before_update` is called once the outputs are in force.
        """
        if "every" in options:
            raise ValueError("every has no effect here: the modulator acts before every update")
        if isinstance(self.agent.env if env is None else env, gym.vector.VectorEnv):
            raise TypeError("a modulated learner needs a single env, and n_envs= for copies of it")
        self._begin(seed)

        def drive(agent: Any) -> None:
            self._drive()
            if before_update:
                before_update(agent)

        try:
            return self.agent.live(env, seed=seed, before_update=drive, **options)
        finally:
            for name in self._wires:
                for each in _EXPLORATION if name == "exploration_rate" else [name]:
                    self.agent.override(each, self._own[each])

    def _begin(self, seed: int | None) -> None:
        agent = self.agent
        self._own = {name: getattr(agent, name) for name in agent.settings}
        for name, wire in self._wires.items():
            wire.check_start(self._peak(name))
        self._driver = self._wiring.driver(agent.n_envs, self._t_max)
        self._windows = pace.Windows(agent.update_rule, self._driver)
        self._windows.peak_rate = self._peak("learning_rate")
        self._windows.supply(0.0)
        self._random = np.random.default_rng(seed or 0)
        self._descents, self._planned, self._used = agent.gradient_steps_taken, 0, 0.0
        self._target_kl = self._own.get("target_kl")

    def _peak(self, name: str) -> float:
        if name in self._own and name not in self.agent.schedules:
            return abs(self._own[name])
        return pace.peak_of(functools.partial(self._own_value, name))

    def _own_value(self, name: str, remaining: float) -> float:
        if name == "exploration_rate":
            first, last = (self._own[each] for each in _EXPLORATION)
            used, fraction = 1 - remaining, self._own["exploration_fraction"]
            return first + (last - first) * used / fraction if used < fraction else last
        schedule = self.agent.schedules.get(name)
        return schedule(remaining) if schedule else self._own[name]

    def _drive(self) -> None:
        """Read how far the last update went, catch the network up, and set the coming update."""
        agent, windows, remaining = self.agent, self._windows, self.agent.progress_remaining
        descents = agent.gradient_steps_taken
        taken, self._descents = descents - self._descents, descents
        if windows.window:
            windows.window["taken"] += taken
            if windows.after_update(self._planned or taken, self._shift_since, self._target_kl):
                windows.supply(self._used)
        for name, function in self._custom_signals.items():
            self._driver.supply(name, function(agent))
        steps = agent.newest_steps()
        outputs = self._driver.step_through(
            steps["raw_reward"], steps["terminated"], steps["truncated"]
        )
        for name, wire in self._wires.items():
            value = wire.value(outputs[wire.slot], self._own_value(name, remaining))
            self.modulation[name] = value
            agent.override(name, value)
        self._used = 1 - remaining
        if "n_epochs" in self._own:
            self._planned = agent.n_epochs * math.ceil(steps.size / agent.batch_size)
        if agent.actor_critic or agent.num_timesteps > self._own["learning_starts"]:
            own = self._own_value("learning_rate", remaining)
            windows.before_update(self.modulation.get("learning_rate", own), own, self._probe)

    @np.errstate(all="ignore")  # a learner may be about to diverge
    def _probe(self) -> dict[str, Any]:
        agent = self.agent
        if agent.actor_critic:
            stored = agent.rollout.observations
            observations = stored[pace.probed_rows(*stored.shape[:2])]
            before, std = self._preferences(observations), agent.action_std
            unit = pace.gaussian_unit(std) if len(std) else 1.0
            certainty = 0.0 if len(std) else pace.certainty_of(before)
        else:
            batch = agent.sample(pace.PROBES, self._random)
            observations, certainty = batch.observations, 0.0
            future = ~batch.terminated * agent.outputs(batch.next_observations, target=True).max(1)
            values = agent.outputs(observations)
            chosen = values[np.arange(len(values)), batch.actions]
            before = pace.centred(values)
            unit = pace.td_unit(batch.rewards + agent.gamma * future - chosen)
        return {
            "observations": observations,
            "before": before,
            "unit": unit,
            "certainty": certainty,
        }

    @np.errstate(all="ignore")
    def _shift_since(self, probe: dict[str, Any]) -> np.ndarray:
        return (self._preferences(probe["observations"]) - probe["before"]) / probe["unit"]

    def _preferences(self, observations: np.ndarray) -> np.ndarray:
        outputs = self.agent.outputs(observations)
        discrete = isinstance(self.agent.action_space, gym.spaces.Discrete)
        return pace.centred(outputs) if discrete else outputs


def drivable(agent: NeuralAgent) -> list[str]:
    """The hyperparameters that a modulator can drive on this learner."""
    return [name for name in LIMITS if hasattr(agent, name)]
