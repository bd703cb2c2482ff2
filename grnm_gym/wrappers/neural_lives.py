"""One life of a modulator on our PPO, A2C or DQN, for each pace at which a network steps."""

import functools
import math
from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np

from grnm_gym.wrappers import update_signals as pace
from grnm_gym.wrappers.hyperparameters import Wire, Wiring
from grnm_gym.wrappers.rollout_signals import DEFAULTS
from grnm_gym.wrappers.update_driver import EVERY, UpdateDriver

_EXPLORATION = ("exploration_initial_eps", "exploration_final_eps")
_USUAL_BUDGET = 100_000  # steps, until a life that is counted in episodes has shown its own


class _Life:
    """Keeps the learner's own settings, while others are in force.

    Attributes:
        modulation: The values last written, under SB3's names.
    """

    def __init__(self, agent: Any, wiring: Wiring, wires: Mapping[str, Wire]) -> None:
        self.agent, self._custom, self._wires = agent, wiring.custom, wires
        self.modulation: dict[str, float] = {}
        self._own = {name: getattr(agent, name) for name in agent.settings} | {"reward_scale": 1.0}
        for name, wire in wires.items():
            wire.check_start(self._peak(name))

    def end(self) -> None:
        """Give the learner its own settings back."""
        for name in self._wires.keys() - {"reward_scale"}:
            for each in _EXPLORATION if name == "exploration_rate" else [name]:
                self.agent.override(each, self._own[each])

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


class UpdateLife(_Life):
    """For a network that steps once per update.

    Args:
        scaled: Whether all that the learner knows was learned from rewards that were scaled.
    """

    def __init__(self, agent: Any, wiring: Wiring, wires: Mapping[str, Wire], scaled: bool) -> None:
        super().__init__(agent, wiring, wires)
        self._before = 0 if scaled else self._steps_so_far()
        about = (agent.update_rule, agent.n_envs, agent.action_space, self._peak("learning_rate"))
        self._updates = UpdateDriver(wiring, wires, *about, self._before)
        self.driver, self.scaling = self._updates.network, self._updates.scaling
        self._names = [n for n in DEFAULTS[agent.update_rule] if self._own.get(n, 0) is not None]
        self.every = 1 if agent.actor_critic or agent.schedules else EVERY

    def begin(self, steps: int | None) -> None:
        """Set the first rollout of a life of so many steps, or of one counted in episodes."""
        self._steps = steps
        self._respond(self._owns(1.0), 0, 0.0)
        self._write(self._owns(1.0))

    def drive(self) -> None:
        """Read the last update and the steps since, and set the coming update."""
        agent, updates = self.agent, self._updates
        own, taken = self._owns(agent.progress_remaining), agent.num_timesteps
        unread = self._before + taken - updates.timesteps
        if agent.actor_critic or unread >= EVERY:
            if updates.timesteps > self._before:
                updates.note_kl(agent.last_update.get("approx_kl", math.nan))
            steps = agent.newest_steps(unread)
            ends = steps["terminated"], steps["truncated"]
            updates.read(own, steps["reward"], *ends, steps["value"], steps["log_prob"])
            updates.timesteps = self._before + taken  # a small buffer may have lost some
            self._respond(own, taken, 1 - agent.progress_remaining)
            if self.scaling:
                agent.rollout.rewards[:] *= updates.settings["reward_scale"]
        self._write(own)

    def _steps_so_far(self) -> int:
        own, descents = self._own, self.agent.gradient_steps_taken
        if "n_epochs" in own:
            batch = min(own["batch_size"], own["n_steps"] * own["n_envs"])
            return descents * batch // own["n_epochs"]
        rounds = own.get("n_steps") or own["train_freq"] / max(1, own["gradient_steps"])
        return math.ceil(descents * rounds * own["n_envs"])

    def _owns(self, remaining: float) -> dict[str, float]:
        return {name: self._own_value(name, remaining) for name in self._names}

    def _respond(self, own: Mapping[str, float], taken: int, used: float) -> None:
        for name, function in self._custom.items():
            self.driver.supply(name, function(self.agent))
        budget = self._steps or (taken / used if used else max(_USUAL_BUDGET, 2 * taken))
        self._updates.respond(own, self._before + budget, budget - taken)

    def _write(self, own: Mapping[str, float]) -> None:
        for name in self._wires:
            self.modulation[name] = value = self._updates.value(name, own[name])
            if name != "reward_scale":
                self.agent.override(name, value)


class StepLife(_Life):
    """For a network that steps once per env step."""

    every, scaling = 1, False

    def __init__(
        self, agent: Any, wiring: Wiring, wires: Mapping[str, Wire], t_max: float | None, seed: int
    ) -> None:
        super().__init__(agent, wiring, wires)
        self.driver = wiring.driver(agent.n_envs, t_max)
        self._windows = pace.Windows(agent.update_rule, self.driver)
        self._windows.peak_rate = self._peak("learning_rate")
        self._random = np.random.default_rng(seed)
        self._descents, self._planned, self._used = agent.gradient_steps_taken, 0, 0.0
        self._target_kl = self._own.get("target_kl")

    def begin(self, steps: int | None) -> None:
        """Give the network its first signals."""
        self._windows.supply(0.0)

    def drive(self) -> None:
        """Read how far the last update went, catch the network up, and set the coming update."""
        agent, windows, remaining = self.agent, self._windows, self.agent.progress_remaining
        descents = agent.gradient_steps_taken
        taken, self._descents = descents - self._descents, descents
        if windows.window:
            windows.window["taken"] += taken
            if windows.after_update(self._planned or taken, self._shift_since, self._target_kl):
                windows.supply(self._used)
        for name, function in self._custom.items():
            self.driver.supply(name, function(agent))
        steps = agent.newest_steps()
        outputs = self.driver.step_through(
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
