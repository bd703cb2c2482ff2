"""Linear temporal-difference agents: the Python face of the rules in `td`."""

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
from grnm_gym.agents.linear.actions import Choices
from grnm_gym.agents.linear.features import Bounds, Features
from grnm_gym.agents.linear.observations import Flat, flattener, unbatched
from grnm_gym.agents.linear.traces import WIDTH
from grnm_gym.compiled.jit import HoldsKernels, kernel, records
from grnm_gym.compiled.readings import LEVERED, NORMS, READINGS, TRACE_HERE, TUNABLE, VISITS
from grnm_gym.compiled.streams import AGENT_STREAM, stream_from

_PREDICT_STREAM = ~AGENT_STREAM
_parameters_of = operator.attrgetter(*TUNABLE)


class LinearAgent(HoldsKernels):
    """A linear learner over tile coding or a table, built from an env's spaces.

    Weights start at zero. `alpha`, `gamma`, `lam`, `epsilon` and the four levers (`bonus`,
    `averaging`, `centring` and `optimism`) are plain attributes that may be changed at any step.

    Args:
        env: Its observation space may be `Box`, `Discrete`, `MultiDiscrete`, `MultiBinary`, or a
            `Tuple` or `Dict` of those. Its action space may be `Discrete` or a small `Box`.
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
        bonus: How much to favour actions that have seldom been tried.
        averaging: Learn faster than `alpha` from a state and action's first visits. At 0.5 a value
            starts as the plain mean of its targets, and higher forgets the first ones sooner.
        centring: The share of the mean reward to subtract. It acts only while that cannot change
            the best policy: until some steps have terminated and others have not.
        optimism: How much to lower rewards besides, so that untried actions look better.
        levels: For `Box` actions, the evenly spaced values along each dimension. By default 5 for
            one dimension, else 3.
        action_masks: Honour the masks that `allow` is given. `train` and the wrapper give it
            every `info["action_mask"]`.
        ties: "random" or "first": which of several equally good actions to take.

    Attributes:
        td_error: δ of the last update.
        features: The `Features` that the weights belong to.
        shown: What a modulator read of the step that is yet to be learned from: its reward,
            then any action and next observation.
    """

    algorithm: ClassVar[str]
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
        bonus: float = 0.0,
        averaging: float = 0.0,
        centring: float = 0.0,
        optimism: float = 0.0,
        levels: int | None = None,
        action_masks: bool = True,
        ties: str = "random",
    ) -> None:
        if not hasattr(self, "method"):
            raise TypeError("LinearAgent is a base class; use Sarsa, QLearning or ExpectedSarsa")
        if isinstance(env, gym.vector.VectorEnv) or not hasattr(env, "action_space"):
            raise TypeError(f"an agent is built from one env, as gym.make gives, not from {env!r}")
        self.observation_space, self.action_space = env.observation_space, env.action_space
        self.choices = Choices(env.action_space, levels)
        self._actions = self.choices.count
        self.action_masks = checks.flag("action_masks", action_masks)
        self.alpha_bound = checks.flag("alpha_bound", alpha_bound)
        if alpha_bound and (alpha is not None or averaging):
            raise ValueError("alpha= has no effect with alpha_bound=True, nor has averaging=")
        self.alpha = 0.5 if alpha is None else alpha
        self.gamma, self.lam, self.epsilon = gamma, lam, epsilon
        self.bonus, self.averaging = bonus, averaging
        self.centring, self.optimism = centring, optimism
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
        self.learner["keeps"] = NORMS | VISITS | TRACE_HERE | LEVERED  # cheap beside a Python call
        self.learner["first_tie"] = checks.one_of("ties", ties, ("random", "first")) == "first"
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
        self._masks: dict[Flat, np.ndarray] = {}

    def allow(self, observation: Any, mask: Any) -> None:
        """Say which actions may be taken at an observation, before `act` or `learn` meets it.

        With discrete observations the mask is remembered, until another is given for the same one.
        """
        if self.action_masks:
            here, allowed = self._flatten(observation), self.choices.as_mask(mask)
            if not all(axis.discrete for axis in self.features.axes):
                self._masks.clear()
            self._masks[here] = allowed
            if here == self._trail_end and self._planned is not None and not allowed[self._planned]:
                self._planned = None

    def act(self, observation: Any) -> int:
        """Return an ε-greedy action. Straight after `learn`, it is the one that `learn` chose."""
        here = self._flatten(observation)
        action, self._planned, self._acted_on = self._planned, None, (observation, here)
        self.shown = ()
        if action is None or here != self._trail_end:
            if self._masks:
                self._mask(here)
            action = self._act(*self._arrays, here, (self._unit("epsilon"), self._unit("bonus")))
        return self.choices.action(action)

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
        if self._masks:
            self._mask(there)
        learner, table, readings, coder, shares = self._arrays
        planned, self.td_error = self._learn(
            learner,
            table,
            readings,
            coder,
            shares,
            _parameters_of(self),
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
        if self._masks:
            self._mask(there)
        self._foresee(*self._arrays, self.gamma, here, index, reward, there, terminated)
        self.shown = (reward, index) if terminated else (reward, index, *there)

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
        action_masks: Any = None,
    ) -> tuple[Any, None]:
        """Choose actions as a Stable-Baselines3 model does, with no effect on learning.

        Args:
            observation: One observation, or a batch such as a vector env gives.
            state: Not used, since the policy has no memory.
            episode_start: Likewise.
            deterministic: Take the first of the best actions, instead of an ε-greedy one.
            action_masks: A mask, or one for each of a batch. By default those that it remembers.

        Returns:
            An action, or for a batch an array of them; and None.
        """
        stream = self._predict_stream.copy() if deterministic else self._predict_stream
        values, chosen = self._appraise(observation, stream, self._unit("epsilon"), action_masks)
        chosen = values.argmax(-1) if deterministic else chosen
        return self.choices.action(chosen if np.ndim(chosen) else int(chosen)), None

    def values(self, observation: Any) -> np.ndarray:
        """Q(observation, ·), shaped (actions,); or (observations, actions) for a batch."""
        everything = np.ones(self._actions)
        return self._appraise(observation, self._predict_stream.copy(), 0.0, everything)[0]

    def save(self, path: files.PathLike) -> None:
        """Write the agent to a JSON file, atomically. It may be in the middle of an episode."""
        saving.save(self, path)

    @classmethod
    def load(cls, path: files.PathLike) -> Self:
        """Read a file that `save` wrote. The agent goes on exactly as the saved one would have.

        `LinearAgent.load` reads any of the three learners. A damaged file raises `ValueError`.
        """
        ours = {
            each.algorithm: each
            for each in LinearAgent.__subclasses__()
            if each.__module__ == __name__
        }
        return saving.load(path, ours, None if cls is LinearAgent else cls)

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
        self, observation: Any, stream: np.ndarray, epsilon: float, given: Any
    ) -> tuple[np.ndarray, np.ndarray]:
        """The values and an ε-greedy action, for one observation or each of a batch."""
        batch = unbatched(self.observation_space, observation)
        flat = [self._flatten(each) for each in ([observation] if batch is None else batch)]
        rows = np.array(flat, np.float64).reshape(len(flat), len(self.features.axes))
        values, actions = np.empty((len(rows), self._actions)), np.empty(len(rows), np.int64)
        masks = np.ones(values.shape, np.bool_)
        if given is None:
            masks[:] = np.reshape([self._masks.get(each, masks[0]) for each in flat], masks.shape)
        else:
            masks[:] = list(map(self.choices.as_mask, np.atleast_2d(given)))
        self._predict(*self._arrays, stream, epsilon, rows, masks, values, actions)
        return (values[0], actions[0]) if batch is None else (values, actions)

    def _mask(self, observation: Flat) -> None:
        mask = self._masks.get(observation)
        self._allow(self.learner, np.ones(self._actions, np.bool_) if mask is None else mask)

    def _index_of(self, action: Any, reward: Any) -> int:
        """The action's place in the table, once it, the reward and the parameters are checked."""
        try:
            if (
                (index := self.choices.index(action)) >= 0
                and math.isfinite(reward)
                and 0.0 <= self.alpha <= 1.0
                and 0.0 <= self.gamma <= 1.0
                and 0.0 <= self.lam <= 1.0
                and 0.0 <= self.epsilon <= 1.0
                and 0.0 <= self.bonus <= 1.0
                and 0.0 <= self.averaging <= 1.0
                and 0.0 <= self.centring <= 1.0
                and 0.0 <= self.optimism <= 1.0
            ):
                return index
        except TypeError:
            pass
        self._check_parameters()
        checks.real("the reward", reward)
        raise ValueError(f"the action {action!r} is not in {self.action_space}")

    def _check_parameters(self) -> None:
        for name in TUNABLE:
            checks.real(name, getattr(self, name), 0, 1)

    def _unit(self, name: str) -> float:
        value = getattr(self, name)
        return value if type(value) is float and 0 <= value <= 1 else checks.real(name, value, 0, 1)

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
        return kernel(kernels.agent_act, *self._arrays, self._origin, (0.0, 0.0))

    @cached_property
    def _allow(self) -> Callable[..., None]:
        return kernel(kernels.agent_allow, self.learner, np.ones(1, np.bool_))

    @cached_property
    def _learn(self) -> Callable[..., tuple[int, float]]:
        step = (self._origin, True, 0, 0.0, self._origin, True, True)
        return kernel(kernels.agent_learn, *self._arrays, (0.0,) * len(TUNABLE), *step)

    @cached_property
    def _foresee(self) -> Callable[..., None]:
        step = (self._origin, 0, 0.0, self._origin, True)
        return kernel(kernels.agent_foresee, *self._arrays, 0.0, *step)

    @cached_property
    def _predict(self) -> Callable[..., None]:
        rows, actions = np.zeros((1, 1)), np.zeros(1, np.int64)
        examples = (self._predict_stream, 0.0, rows, rows > 0, rows, actions)
        return kernel(kernels.agent_predict, *self._arrays, *examples)


class Sarsa(LinearAgent):
    """SARSA(λ): learns the value of the policy that it follows. See `LinearAgent`."""

    algorithm, method = "Sarsa", td.SARSA


class QLearning(LinearAgent):
    """Watkins's Q(λ): learns the greedy policy's value, and cuts its traces when it explores."""

    algorithm, method = "QLearning", td.Q_LEARNING


class ExpectedSarsa(LinearAgent):
    """Expected SARSA(λ): as SARSA, with the ε-greedy policy's mean value as its target."""

    algorithm, method = "ExpectedSarsa", td.EXPECTED_SARSA
