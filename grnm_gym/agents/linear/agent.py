"""Linear temporal-difference agents: the Python face of the rules in `td`."""

from __future__ import annotations

import math
import operator
import secrets
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, ClassVar, Self

import gymnasium as gym
import numpy as np

from grnm_gym import checks, files
from grnm_gym.agents.linear import kernels, saving, td, traces
from grnm_gym.agents.linear.features import Bounds, Features
from grnm_gym.agents.linear.observations import Flat, flattener, unbatched
from grnm_gym.agents.linear.traces import WIDTH
from grnm_gym.compiled.jit import HoldsKernels, kernel, records
from grnm_gym.compiled.readings import NORMS, PARAMETERS, READINGS, VISITS
from grnm_gym.compiled.streams import AGENT_STREAM, stream_from

_PREDICT_STREAM = ~AGENT_STREAM


class LinearAgent(HoldsKernels):
    """A linear learner over tile coding or a table, built from an env's spaces.

    Weights start at zero. `alpha`, `gamma`, `lam` and `epsilon` are plain attributes that may be
    changed at any step.

    Args:
        env: Its observation space may be `Box`, `Discrete`, `MultiDiscrete`, `MultiBinary`, or a
            `Tuple` or `Dict` of those. Its action space must be `Discrete`.
        seed: Seeds exploration and the breaking of ties.
        alpha: The learning rate in [0, 1], shared among the active features. By default 0.5.
        gamma: The discount.
        lam: The trace decay.
        epsilon: The chance of a random action.
        bounds: Where continuous values lie: `(low, high)`, a `Box`, or
            `{dimension: (low, high)}`. Needed where the space is unbounded.
        tilings: Overlapping grids. By default 10 for up to two continuous dimensions, else 8.
        tiles: Tiles along each continuous dimension, as one number or one each. By default 10
            for up to two dimensions, 6 for up to four, else 4.
        bias: Add a feature that is always on.
        table_size: The number of features beyond which they are hashed. By default 2²⁰ with
            tiles; a table of discrete states is hashed only past the limit on weights.
        accumulate: Add 1 to an active trace, instead of setting it to 1. The step size is then
            cut wherever it would move a value by more than the TD error.
        alpha_bound: Set the step size by Dabney and Barto's AlphaBound, instead of by `alpha`.

    Attributes:
        td_error: δ of the last update.
        features: The `Features` that the weights belong to.
        shown: What a modulator read of the step that is yet to be learned from: its reward,
            then any action and next observation.
    """

    method: ClassVar[int]
    shown: Flat = ()

    def __init__(
        self,
        env: gym.Env,
        seed: int | None = None,
        *,
        alpha: float | None = None,
        gamma: float = 0.99,
        lam: float = 0.9,
        epsilon: float = 0.1,
        bounds: Bounds | None = None,
        tilings: int | None = None,
        tiles: int | Sequence[int] | None = None,
        bias: bool = False,
        table_size: int | None = None,
        accumulate: bool = False,
        alpha_bound: bool = False,
    ) -> None:
        if not hasattr(self, "method"):
            raise TypeError("LinearAgent is a base class; use Sarsa, QLearning or ExpectedSarsa")
        if isinstance(env, gym.vector.VectorEnv) or not hasattr(env, "action_space"):
            raise TypeError(f"an agent is built from one env, as gym.make gives, not from {env!r}")
        if not isinstance(env.action_space, gym.spaces.Discrete):
            raise TypeError(f"the action space must be Discrete, not {env.action_space}")
        self.observation_space, self.action_space = env.observation_space, env.action_space
        self._first_action = int(env.action_space.start)
        self._actions = checks.whole(
            "the number of actions", env.action_space.n, high=checks.MAX_ACTIONS
        )
        self.alpha_bound = checks.flag("alpha_bound", alpha_bound)
        if alpha_bound and alpha is not None:
            raise ValueError("alpha= has no effect with alpha_bound=True")
        self.alpha = 0.5 if alpha is None else alpha
        self.gamma, self.lam, self.epsilon = gamma, lam, epsilon
        self._check_parameters()

        groups = -(-self._actions // WIDTH)
        limit = checks.MAX_WEIGHTS // (groups * WIDTH)
        self.features = Features(
            env.observation_space, limit, bounds, tilings, tiles, bias, table_size
        )
        self.table = traces.new_table(self.features.size * groups)
        self.learner = td.new_learner(self.features.active, self._actions, self.method)
        self.learner["accumulate"] = checks.flag("accumulate", accumulate)
        self.learner["bounded_step"] = float(alpha_bound)
        self.learner["keeps"] = NORMS | VISITS  # cheap beside a Python call, so always on
        seed = secrets.randbits(64) if seed is None else checks.seed(seed)
        self.learner["stream"] = stream_from(seed, AGENT_STREAM)
        self._predict_stream = np.array([stream_from(seed, _PREDICT_STREAM)], np.uint64)
        self.readings = records(READINGS)
        self.readings["weight_count"] = self.features.size * self._actions
        self.readings["tabular"] = self.features.tilings == 1

        self.td_error = 0.0
        self._acted_on: tuple[Any, Flat] | None = None  # the last observation given to `act`
        self._trail_end: Flat | None = None  # where the last step of this episode led
        self._planned: int | None = None  # the action that `learn` chose there

    def act(self, observation: Any) -> int:
        """Return an ε-greedy action. Straight after `learn`, it is the one that `learn` chose."""
        here = self._flatten(observation)
        action, self._planned, self._acted_on = self._planned, None, (observation, here)
        self.shown = ()
        if action is None or here != self._trail_end:
            action = self._act(*self._arrays, here, self._checked_epsilon())
        return action + self._first_action

    def learn(
        self,
        observation: Any,
        action: int,
        reward: float,
        next_observation: Any,
        terminated: bool,
        truncated: bool,
    ) -> None:
        """Update from one step, and choose the next action.

        Termination does not bootstrap; truncation does. Traces are cleared at either, and when
        `observation` is not where the last step led.

        Raises:
            ValueError: If an argument or a parameter is out of range, or the modulator read
                another step than this. Nothing is learned.
            DivergenceError: If the values have grown without bound.
        """
        seen, self._acted_on = self._acted_on, None
        # What `act` saw saves time, and is right even if the env has since reused the array.
        here = seen[1] if seen and seen[0] is observation else self._flatten(observation)
        there = self._flatten(next_observation)
        index = self._index_of(action, reward)
        shown, self.shown = self.shown, ()
        if shown and seen and here == seen[1]:  # and so not a step replayed from memory
            given = (reward, index, *there)[: len(shown)]
            if given != shown and not np.allclose(given, shown, rtol=1e-6, atol=0):
                raise ValueError(
                    f"the agent is to learn from (reward, action, observation) {given}, but its "
                    f"modulator read {shown}; change these only in a wrapper inside Neuromodulation"
                )
        learner, table, readings, coder, shares = self._arrays
        planned, self.td_error = self._learn(
            learner,
            table,
            readings,
            coder,
            shares,
            (self.alpha, self.gamma, self.lam, self.epsilon),
            here,
            here == self._trail_end,
            index,
            reward,
            there,
            terminated,
            truncated,
        )
        if terminated or truncated:
            self._trail_end = self._planned = None
        else:
            self._trail_end, self._planned = there, planned
        if not abs(self.td_error) < td.DIVERGED:
            raise checks.DivergenceError("the learner's values have diverged; lower alpha or lam")

    def foresee(
        self, observation: Any, action: Any, reward: Any, next_observation: Any, terminated: bool
    ) -> None:
        """Take readings of a step that is yet to be learned from. The wrapper calls this."""
        here = self._acted_on[1] if self._acted_on else self._flatten(observation)
        there, index = self._flatten(next_observation), self._index_of(action, reward)
        self._foresee(*self._arrays, self.gamma, here, index, reward, there, terminated)
        self.shown = (reward, index) if terminated else (reward, index, *there)

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
    ) -> tuple[Any, None]:
        """Choose actions as a Stable-Baselines3 model does, with no effect on learning.

        Args:
            observation: One observation, or a batch such as a vector env gives.
            state: Not used, since the policy has no memory.
            episode_start: Likewise.
            deterministic: Take the first of the best actions, instead of an ε-greedy one.

        Returns:
            An int, or for a batch an array of them; and None.
        """
        if deterministic:
            chosen = self.values(observation).argmax(-1)
        else:
            chosen = self._appraise(observation, self._predict_stream, self._checked_epsilon())[1]
        actions = chosen + self._first_action
        return actions if np.ndim(actions) else int(actions), None

    def values(self, observation: Any) -> np.ndarray:
        """Q(observation, ·), shaped (actions,); or (observations, actions) for a batch."""
        return self._appraise(observation, self._predict_stream.copy(), 0.0)[0]

    def save(self, path: files.PathLike) -> None:
        """Write the agent to a JSON file, atomically. It may be in the middle of an episode."""
        saving.save(self, path)

    @classmethod
    def load(cls, path: files.PathLike) -> Self:
        """Read a file that `save` wrote. The agent goes on exactly as the saved one would have.

        `LinearAgent.load` reads any of the three learners. A damaged file raises `ValueError`.
        """
        classes = (Sarsa, QLearning, ExpectedSarsa) if cls is LinearAgent else (cls,)
        return saving.load(path, {each.method: each for each in classes})

    @property
    def weights(self) -> np.ndarray:
        """A copy of the weights, shaped (features, actions)."""
        stored, scaled, _ = self._table_views()
        return self._by_action(stored + self.learner["credit"] * scaled)

    @property
    def traces(self) -> np.ndarray:
        """A copy of the eligibility traces, shaped (features, actions)."""
        return self._by_action(self._table_views()[1] * self.learner["decay"])

    def active_features(self, observation: Any) -> np.ndarray:
        """The rows of `weights` that an observation turns on."""
        active = np.zeros(self.features.active, np.uint32)
        arguments = (self.features.coder, self.features.shares, self._flatten(observation), active)
        kernel(kernels.find_features, *arguments[:2], self._origin, active)(*arguments)
        return active.astype(np.intp)

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in super().__getstate__().items() if k not in ("_flatten", "_arrays")}

    def _table_views(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """u, ê and the visits, each shaped (features, groups of actions, WIDTH)."""
        size, count = self.features.size, self.features.size * self.learner["values"].size
        cells = self.table.cells[: 2 * count].reshape(size, -1, 2, WIDTH)
        return cells[:, :, 0], cells[:, :, 1], self.table.visits[:count].reshape(size, -1, WIDTH)

    def _by_action(self, grouped: np.ndarray) -> np.ndarray:
        return grouped.reshape(self.features.size, -1)[:, : self._actions]

    def _appraise(
        self, observation: Any, stream: np.ndarray, epsilon: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The values and an ε-greedy action, for one observation or each of a batch."""
        batch = unbatched(self.observation_space, observation)
        flat = [self._flatten(each) for each in ([observation] if batch is None else batch)]
        rows = np.array(flat, np.float64).reshape(len(flat), len(self.features.axes))
        values, actions = np.empty((len(rows), self._actions)), np.empty(len(rows), np.int64)
        self._predict(*self._arrays, stream, epsilon, rows, values, actions)
        return (values[0], actions[0]) if batch is None else (values, actions)

    def _index_of(self, action: Any, reward: Any) -> int:
        """The action's place in the table, once it, the reward and the parameters are checked."""
        try:
            index = operator.index(action) - self._first_action
            if (
                0 <= index < self._actions
                and math.isfinite(reward)
                and 0.0 <= self.alpha <= 1.0
                and 0.0 <= self.gamma <= 1.0
                and 0.0 <= self.lam <= 1.0
                and 0.0 <= self.epsilon <= 1.0
            ):
                return index
        except TypeError:
            pass
        self._check_parameters()
        checks.real("the reward", reward)
        raise ValueError(f"the action {action!r} is not in {self.action_space}")

    def _check_parameters(self) -> None:
        for name in PARAMETERS:
            checks.real(name, getattr(self, name), 0, 1)

    def _checked_epsilon(self) -> float:
        epsilon = self.epsilon
        plain = type(epsilon) is float and 0.0 <= epsilon <= 1.0
        return epsilon if plain else checks.real("epsilon", epsilon, 0, 1)

    @property
    def _origin(self) -> Flat:
        return (0.0,) * len(self.features.axes)

    @cached_property
    def _flatten(self) -> Callable[[Any], Flat]:
        return flattener(self.observation_space)

    @cached_property
    def _arrays(self) -> tuple[Any, ...]:
        return self.learner, self.table, self.readings, self.features.coder, self.features.shares

    @cached_property
    def _act(self) -> Callable[..., int]:
        return kernel(kernels.agent_act, *self._arrays, self._origin, 0.0)

    @cached_property
    def _learn(self) -> Callable[..., tuple[int, float]]:
        step = (self._origin, True, 0, 0.0, self._origin, True, True)
        return kernel(kernels.agent_learn, *self._arrays, (0.0,) * 4, *step)

    @cached_property
    def _foresee(self) -> Callable[..., None]:
        step = (self._origin, 0, 0.0, self._origin, True)
        return kernel(kernels.agent_foresee, *self._arrays, 0.0, *step)

    @cached_property
    def _predict(self) -> Callable[..., None]:
        rows, actions = np.zeros((1, 1)), np.zeros(1, np.int64)
        return kernel(
            kernels.agent_predict, *self._arrays, self._predict_stream, 0.0, rows, rows, actions
        )


class Sarsa(LinearAgent):
    """SARSA(λ): learns the value of the policy that it follows. See `LinearAgent`."""

    method = td.SARSA


class QLearning(LinearAgent):
    """Watkins's Q(λ): learns the greedy policy's value, and cuts its traces when it explores."""

    method = td.Q_LEARNING


class ExpectedSarsa(LinearAgent):
    """Expected SARSA(λ): as SARSA, with the ε-greedy policy's mean value as its target."""

    method = td.EXPECTED_SARSA
