"""Linear temporal-difference agents: the Python face of the rules in `td`."""

from __future__ import annotations

import math
import operator
import secrets
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np

from grnm_gym import checks
from grnm_gym.agents import td, traces
from grnm_gym.agents.features import Bounds, Features, encode
from grnm_gym.agents.observations import Flat, flattener
from grnm_gym.agents.traces import WIDTH, Table
from grnm_gym.compiled.jit import HoldsKernels, kernel, records
from grnm_gym.compiled.readings import NORMS, PARAMETERS, READINGS, VISITS
from grnm_gym.compiled.streams import AGENT_STREAM, stream_from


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
        accumulate: Add 1 to an active trace, instead of setting it to 1.
        alpha_bound: Set the step size by Dabney and Barto's AlphaBound, instead of by `alpha`.

    Attributes:
        td_error: δ of the last update.
        features: The `Features` that the weights belong to.
    """

    method: ClassVar[int]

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
        self.readings = records(READINGS)
        self.readings["weight_count"] = self.features.size * self._actions

        self.td_error = 0.0
        self._encoded: Flat | None = None  # the observation that `learner.active` stands for
        self._trail_end: Flat | None = None  # where the last step of this episode led
        self._planned: int | None = None  # the action that `learn` chose there

    def act(self, observation: Any) -> int:
        """Return an ε-greedy action. Straight after `learn`, it is the one that `learn` chose."""
        here = self._flatten(observation)
        action, self._planned = self._planned, None
        if action is None or here != self._encoded:
            self._check_parameters()
            action = self._act(*self._arrays, here, self.epsilon)
            self._encoded = here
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
            ValueError: If an argument or a parameter is out of range. Nothing is learned.
            DivergenceError: If the values have grown without bound.
        """
        here, there = self._flatten(observation), self._flatten(next_observation)
        alpha, gamma, lam, epsilon = self.alpha, self.gamma, self.lam, self.epsilon
        try:
            index = operator.index(action) - self._first_action
            valid = (
                0 <= index < self._actions
                and math.isfinite(reward)
                and 0.0 <= alpha <= 1.0
                and 0.0 <= gamma <= 1.0
                and 0.0 <= lam <= 1.0
                and 0.0 <= epsilon <= 1.0
            )
        except TypeError:
            valid = False
        if not valid:
            self._check_parameters()
            checks.real("the reward", reward)
            raise ValueError(f"the action {action!r} is not in {self.action_space}")
        planned, self.td_error = self._learn(
            *self._arrays,
            (alpha, gamma, lam, epsilon),
            here,
            here == self._trail_end,
            index,
            reward,
            there,
            terminated,
            truncated,
        )
        if terminated or truncated:
            self._encoded = self._trail_end = self._planned = None
        else:
            self._encoded = self._trail_end = there
            self._planned = planned
        if not abs(self.td_error) < td.DIVERGED:
            raise checks.DivergenceError(
                f"the learner has diverged (its TD error is {self.td_error:g}); lower alpha or lam"
            )

    @property
    def weights(self) -> np.ndarray:
        """A copy of the weights, shaped (features, actions)."""
        stored, scaled = self._by_feature()
        return stored + self.learner["credit"] * scaled

    @property
    def traces(self) -> np.ndarray:
        """A copy of the eligibility traces, shaped (features, actions)."""
        return self._by_feature()[1] * self.learner["decay"]

    def active_features(self, observation: Any) -> np.ndarray:
        """The rows of `weights` that an observation turns on."""
        active = np.zeros(self.features.active, np.uint32)
        arguments = (self.features.coder, self.features.shares, self._flatten(observation), active)
        kernel(_encode, *arguments[:2], self._origin, active)(*arguments)
        return active.astype(np.intp)

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in super().__getstate__().items() if k not in ("_flatten", "_arrays")}

    def _by_feature(self) -> np.ndarray:
        size, padded = self.features.size, self.learner["values"].size
        cells = self.table.cells[: 2 * size * padded].reshape(size, -1, 2, WIDTH)
        return cells.transpose(2, 0, 1, 3).reshape(2, size, padded)[..., : self._actions]

    def _check_parameters(self) -> None:
        for name in PARAMETERS:
            checks.real(name, getattr(self, name), 0, 1)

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
        return kernel(_agent_act, *self._arrays, self._origin, 0.0)

    @cached_property
    def _learn(self) -> Callable[..., tuple[int, float]]:
        step = (self._origin, True, 0, 0.0, self._origin, True, True)
        return kernel(_agent_learn, *self._arrays, (0.0,) * 4, *step)


class Sarsa(LinearAgent):
    """SARSA(λ): learns the value of the policy that it follows. See `LinearAgent`."""

    method = td.SARSA


class QLearning(LinearAgent):
    """Watkins's Q(λ): learns the greedy policy's value, and cuts its traces when it explores."""

    method = td.Q_LEARNING


class ExpectedSarsa(LinearAgent):
    """Expected SARSA(λ): as SARSA, with the ε-greedy policy's mean value as its target."""

    method = td.EXPECTED_SARSA


def _encode(coder: np.ndarray, shares: np.ndarray, observation: Flat, active: np.ndarray) -> None:
    encode(coder[0], shares, observation, active)


def _agent_act(
    learner: np.ndarray,
    table: Table,
    readings: np.ndarray,
    coder: np.ndarray,
    shares: np.ndarray,
    observation: Flat,
    epsilon: float,
) -> int:
    learner[0].epsilon = epsilon
    return td.act(learner[0], table, readings[0], coder[0], shares, observation)


def _agent_learn(
    learners: np.ndarray,
    table: Table,
    all_readings: np.ndarray,
    coders: np.ndarray,
    shares: np.ndarray,
    parameters: tuple[float, float, float, float],
    here: Flat,
    continues: bool,
    action: int,
    reward: float,
    there: Flat,
    terminated: bool,
    truncated: bool,
) -> tuple[int, float]:
    learner, readings, coder = learners[0], all_readings[0], coders[0]
    learner.alpha, learner.gamma, learner.lam, learner.epsilon = parameters
    if not continues:
        traces.decay(learner, table, readings, 0.0)
    encode(coder, shares, here, learner.active)
    learner.action = action
    planned = td.learn(
        learner, table, readings, coder, shares, reward, there, terminated, truncated
    )
    return planned, readings.td_error
