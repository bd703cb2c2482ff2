"""The Python face that PPO, A2C and DQN share."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import gymnasium as gym
import numpy as np

from grnm_gym import checks, files
from grnm_gym.agents.neural import arguments, loop, saving, stepping
from grnm_gym.agents.neural.layout import CHUNK, TARGET
from grnm_gym.agents.neural.learner_base import PREDICT_STREAM, raise_if_diverged
from grnm_gym.agents.neural.loop_caller import LoopCaller
from grnm_gym.agents.neural.mlp import forward
from grnm_gym.agents.training import History, budget
from grnm_gym.compiled.linking import linked
from grnm_gym.compiled.streams import AGENT_STREAM, stream_from
lazy from grnm_gym.agents.neural.export import to_sb3


class Life(NamedTuple):
    """The episodes that ended during one run, in order.

    Attributes:
        returns: The sum of each episode's rewards, never normalised.
        lengths: The number of its steps.
        ends: How many steps all envs together had taken when it ended.
        diverged: Whether the run stopped early, because the learner's numbers were not finite.
        unfinished: For each env, the return and length so far of the episode that it was in.
    """

    returns: np.ndarray
    lengths: np.ndarray
    ends: np.ndarray
    diverged: bool
    unfinished: History


class NeuralAgent(LoopCaller):
    """What `PPO`, `A2C` and `DQN` have in common.

    Their settings are attributes under SB3's names. A new value is checked at once, and takes
    effect at the next update. Only those that shape the learner, such as `n_envs`, are fixed.

    Attributes:
        env: The env that it was built from, on which `learn` runs.
        schedules: The settings that were given as functions. The attribute itself is the
            current number, and setting it to a number ends the schedule.
    """

    def learn(self, total_timesteps: int, reset_num_timesteps: bool = True, **others: Any) -> Self:
        """Learn on `env` as SB3 does, which finishes the last rollout even past the budget.

        Args:
            total_timesteps: The steps to take, in all envs together.
            reset_num_timesteps: False goes on with the last call's episodes and count of steps.

        Raises:
            DivergenceError: If the learner's numbers stop being finite.
        """
        arguments.refuse_others("argument", others, ["total_timesteps", "reset_num_timesteps"])
        steps = checks.whole("total_timesteps", total_timesteps, high=checks.MAX_COUNT)
        resetting = checks.flag("reset_num_timesteps", reset_num_timesteps)
        going_on = None if resetting else self._envs
        # The learner's own seed at first, and a new one whenever its stream has moved on.
        drawn = self._learner["stream"].item() - stream_from(self._seed, AGENT_STREAM)
        seed = (self._seed + drawn) % 2**63
        running = going_on or self._start(None, self.n_envs, seed, None, True)
        done = 0 if resetting else self.num_timesteps
        self._plan(self._learner, done + steps, None, done, whole_rollouts=True, learning=True)
        self._learner["phase"] = loop.ACT if going_on else loop.BEGIN
        self._learn(running, keeping=False)
        self._envs = running
        self.check_finite()
        return self

    def live(
        self,
        env: Any = None,
        *,
        steps: int | None = None,
        episodes: int | None = None,
        seed: int | None = None,
        max_steps: int | None = None,
        before_update: Callable[[Self], Any] | None = None,
        every: int = 1,
        between_calls: Callable[[], Any] | None = None,
    ) -> Life:
        """Learn from new episodes, for a budget of steps or of episodes. `train` calls this.

        The last rollout is cut short at the budget, and learned from. Divergence raises nothing.

        Args:
            env: An env, which is copied if `n_envs` is above 1, or a vector env. By default the
                learner's own. A `CompiledEnv` runs without Python, and gives the same life.
            steps: The steps to take, in all envs together.
            episodes: Or the episodes to finish.
            seed: Seeds the envs' first reset.
            max_steps: Truncates an episode, as in `train`.
            before_update: Called with the learner when an update is due. It may read `rollout`,
                and settings that it changes apply to that update.
            every: The least number of steps between two calls of `before_update`.
            between_calls: Called many times a second. It may raise to stop the life.
        """
        steps, episodes = budget(steps, episodes)
        every = checks.whole("every", every, high=checks.MAX_COUNT)
        running = self._start(env, self.n_envs, seed, max_steps, steps is not None)
        self._plan(self._learner, steps, episodes, learning=True)
        log = self._learn(running, True, before_update, every, between_calls)[:episodes]
        unfinished = History(running.slots["total"].copy(), running.slots["length"].copy())
        returns, lengths, ends = (log[name].copy() for name in ("total", "length", "end"))
        return Life(returns, lengths, ends, self.diverged, unfinished)

    def play(
        self,
        env: gym.Env | None = None,
        episodes: int = 10,
        seed: int | None = None,
        *,
        max_steps: int | None = None,
        deterministic: bool = True,
        between_calls: Callable[[], Any] | None = None,
    ) -> History:
        """Run episodes on one env without learning, by default with the best action at each step.

        Raises:
            DivergenceError: If the learner has diverged.
        """
        learner = self._onlooker(deterministic, budget(None, episodes)[1])
        running = self._start(env, 1, seed, max_steps, False)
        if seed is not None:
            learner["stream"] = stream_from(seed, PREDICT_STREAM)
        log = self._run(learner, running, True, between_calls=between_calls)
        raise_if_diverged(learner)
        return History(log["total"].copy(), log["length"].copy())

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
    ) -> tuple[Any, None]:
        """Choose actions as an SB3 model does, with no effect on learning.

        Args:
            observation: One observation or a batch, as the env gave it: never normalised.
            state: Not used, since the policy has no memory.
            episode_start: Likewise.
            deterministic: Take the best action, instead of drawing one.

        Returns:
            An action or a batch of them, and None.
        """
        return self._consult(observation, deterministic, stepping.Slots.actions), None

    def values(self, observation: Any) -> np.ndarray:
        """The critic's value of an observation or a batch; for DQN, the value of each action."""
        first = self._learner["critic"].item()

        def read(shown: stepping.Slots) -> np.ndarray:
            outputs = self._forward(len(shown.slots), first)
            return outputs[:, 0] if self.actor_critic else outputs

        return self._consult(observation, True, read)

    def outputs(self, inputs: np.ndarray, target: bool = False) -> np.ndarray:
        """The policy's logits or means, or DQN's action values, for up to 64 stored observations.

        Args:
            inputs: Rows as the network gets them: flat, and normalised if the learner normalises.
            target: Ask DQN's target network.
        """
        layer, learner = self._layout.layers[0], self._learner[0]
        rows = checks.whole("the number of inputs", len(inputs), high=CHUNK)
        room = self._memory[layer["source"] :][: rows * layer["source_stride"]].reshape(rows, -1)
        if learner["states"]:
            inputs = inputs - learner["first_state"] == np.arange(learner["states"])
        room[:, : layer["inputs"]] = inputs
        return self._forward(
            rows, 0, TARGET * self._layout.size * (target and not self.actor_critic)
        )

    def save(self, path: files.PathLike) -> None:
        """Write the learner to a JSON file, atomically. As in SB3, DQN's buffer is left out."""
        saving.save(self, path)

    @classmethod
    def load(cls, path: files.PathLike, env: Any = None) -> Self:
        """Read a file that `save` wrote. `env` is needed only for `learn` and `to_sb3`.

        A damaged file raises `ValueError`.
        """
        agent = saving.load(path, cls)
        agent.env = None if env is None else agent._fitting(env)
        return agent

    def to_sb3(self, env: Any = None, **options: Any) -> Any:
        """An SB3 model with the same weights, settings, optimizer state and running moments.

        Args:
            env: A Gymnasium env, which is copied if `n_envs` is above 1, or an SB3 `VecEnv`.
                By default the learner's own. With `normalize`, it is wrapped in `VecNormalize`.
            **options: Further ones for SB3's constructor, such as `seed` and `verbose`.
        """
        self.check_finite()
        return to_sb3(self, env if hasattr(env, "step_async") else self._fitting(env), options)

    def _forward(self, rows: int, first: int, shift: int = 0) -> np.ndarray:
        """Run the network that starts at layer `first` on the rows that are in its input."""
        layers = self._layout.layers
        head, given = layers[layers["head"][first]], (layers, self._memory, first, rows, shift)
        linked(forward, *given)(*given)
        return self._memory[head["result"] :][: rows * head["outputs"]].reshape(rows, -1).copy()
