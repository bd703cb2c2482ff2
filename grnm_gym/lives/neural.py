"""Lives of our PPO, A2C and DQN, which own their loop."""

from collections.abc import Callable, Mapping
from typing import Any

import gymnasium as gym

from grnm_gym.agents.neural.agent import NeuralAgent
from grnm_gym.agents.training import History
from grnm_gym.checks import DivergenceError
from grnm_gym.grn.interface import BaseModulator
from grnm_gym.lives.task import Task
from grnm_gym.lives.timed import NO_EPISODES, Lived
from grnm_gym.lives.workers import raise_if_stopped
from grnm_gym.wrappers.hyperparameters import RENAMED, Wiring
from grnm_gym.wrappers.neural_modulation import NeuralModulation

_TEST_SEEDS = 2**48  # beyond every seed that a life learns on


class NeuralLife:
    """A new learner under a modulator, ready to live once.

    Args:
        agent: The learner, whose env is the task's.
        candidate: What drives it.
        task: With its protocol filled in.
        wrapper_settings: `attributes`, whose keys choose among the outputs, and `custom_signals`.

    Attributes:
        modulation: What drives it, or None if the candidate only sets its settings.
        replaced: The settings whose given values no longer count.
    """

    def __init__(
        self,
        agent: NeuralAgent,
        candidate: BaseModulator,
        task: Task,
        wrapper_settings: Mapping[str, Any],
    ) -> None:
        self.agent, self._task = agent, task
        self.modulation: NeuralModulation | None = None
        chosen = _chosen_outputs(wrapper_settings)
        self.fixed = candidate.at(0) if candidate.constant else Wiring(candidate).held
        self.fixed = {RENAMED.get(name, name): value for name, value in self.fixed.items()}
        self.replaced = set(self.fixed)
        if len(self.fixed) < len(candidate.at(0)) and candidate.constant:
            raise ValueError(f"{candidate.label} sets one parameter under two names")
        for name, value in self.fixed.items():
            if not hasattr(agent, name):
                raise ValueError(f"this {agent.algorithm} has no {name} to set")
            if name == "exploration_rate":
                agent.override(name, value)
            else:
                setattr(agent, name, value)
        if not candidate.constant:
            self.modulation = NeuralModulation(
                agent,
                candidate,
                outputs=chosen if candidate.signals else None,
                custom_signals=wrapper_settings.get("custom_signals"),
                t_max=task.t_max,
            )
            self.replaced |= self.modulation.replaced
        if "exploration_rate" in self.replaced:
            self.replaced |= {
                f"exploration_{end}" for end in ("fraction", "initial_eps", "final_eps")
            }

    def run(
        self,
        seed: int,
        greedy_episodes: int = 0,
        before_update: Callable[[Any], Any] | None = None,
    ) -> tuple[Lived, bool]:
        """The life, and whether the learner diverged."""
        agent, task, count = self.agent, self._task, self.agent.n_envs
        options: Any = {"max_steps": task.max_steps, "between_calls": raise_if_stopped}
        # Env i starts from this seed + i, which no other life's envs do.
        options["seed"] = seed * count
        budget: Any = {"steps": task.steps, "episodes": task.episodes}
        life = (self.modulation or agent).live(before_update=before_update, **budget, **options)
        tests, diverged = NO_EPISODES, life.diverged
        if greedy_episodes and not diverged:
            try:
                tests = agent.play(None, greedy_episodes, **options | {"seed": _TEST_SEEDS + seed})
            except DivergenceError:
                diverged = True
        history = History(life.returns, life.lengths)
        return Lived(history, life.unfinished, tests, (life.ends - 1) % count), diverged

    def warm_up(self) -> None:
        """Take one step, which compiles all that a life needs."""
        (self.modulation or self.agent).live(steps=1, seed=0)


def check_env(agent: NeuralAgent, env: gym.Env) -> None:
    """Refuse a learner that would live somewhere else than on the task."""
    if agent.env is not env:
        raise ValueError("agent= must build a new learner on the env that it is given")


def _chosen_outputs(settings: Mapping[str, Any]) -> list[str] | None:
    for name in settings.keys() - {"attributes", "custom_signals"}:
        raise ValueError(f"{name}= has no effect on PPO, A2C or DQN")
    if (attributes := settings.get("attributes")) is None:
        return None
    if not isinstance(attributes, Mapping) or any(
        target not in (name, RENAMED.get(name)) for name, target in attributes.items()
    ):
        raise ValueError(
            'for PPO, A2C and DQN, attributes only chooses outputs, as in {"gamma": "gamma"}'
        )
    return list(attributes)
