"""The Python face that PPO, A2C and DQN share."""

from __future__ import annotations

import copy
import math
import secrets
from collections.abc import Callable, Mapping
from types import ModuleType
from typing import Any, ClassVar, NamedTuple, Self

import gymnasium as gym
import numpy as np

from grnm_gym import checks, files
from grnm_gym.agents.neural import envs, loop, saving, settings
from grnm_gym.agents.neural.inputs import EPSILON
from grnm_gym.agents.neural.layout import CHUNK, TARGET, Layout, initialize
from grnm_gym.agents.neural.network import forward
from grnm_gym.agents.neural.state import EPISODE, LEARNER, STEP
from grnm_gym.agents.training import History, budget
from grnm_gym.compiled.jit import aligned_zeros, records
from grnm_gym.compiled.linking import linked
from grnm_gym.compiled.streams import AGENT_STREAM, stream_from

_PREDICT_STREAM = ~AGENT_STREAM


class Life(NamedTuple):
    """The episodes that ended during one run, in order.

    Attributes:
        returns: The sum of each episode's rewards, never normalised.
        lengths: The number of its steps.
        ends: How many steps all envs together had taken when it ended.
        diverged: Whether the run stopped early, because the learner's numbers were not finite.
    """

    returns: np.ndarray
    lengths: np.ndarray
    ends: np.ndarray
    diverged: bool


class NeuralAgent:
    """What `PPO`, `A2C` and `DQN` have in common.

    Their settings are attributes under SB3's names. A new value is checked at once, and takes
    effect at the next update. Only those that shape the learner, such as `n_envs`, are fixed.

    Attributes:
        env: The env that it was built from, on which `learn` runs.
        schedules: The settings that were given as functions. The attribute itself is the
            current number, and setting it to a number ends the schedule.
    """

    algorithm: ClassVar[str]
    rules: ClassVar[ModuleType]
    actor_critic: ClassVar[bool]

    def _build(self, env: Any, seed: int | None, given: dict[str, Any], others: Any) -> None:
        """Set up from the constructor's arguments: those `given` by name, and any `others`."""
        if isinstance(env, str) and env.endswith("Policy"):
            raise TypeError(f"leave out {env!r}: the first argument is the env")
        settings.refuse_others("argument", others, given)
        self.env = gym.make(env) if isinstance(env, str) else env
        self.observation_space, self.action_space = envs.spaces_of(self.env)
        fields = settings.space_fields(self.observation_space, self.action_space)
        if not (self.actor_critic or "choices" in fields):
            raise TypeError(f"DQN needs a Discrete action space, not {self.action_space}")
        count = self.env.num_envs if isinstance(self.env, gym.vector.VectorEnv) else None
        if given["n_envs"] is None:
            given["n_envs"] = count or 1
        if count not in (None, given["n_envs"]):
            raise ValueError(f"n_envs is {given['n_envs']}, but the vector env has {count}")
        fixed = {k: check(k, given[k]) for k, check in settings.FIXED.items() if k in given}
        fixed["policy_kwargs"] = settings.policy_settings(given["policy_kwargs"], self.actor_critic)
        fixed["normalize"] = settings.normalizing(given["normalize"], self.observation_space)
        self._fixed, self._live = fixed, [name for name in given if name in settings.LIVE]
        self._seed = secrets.randbits(63) if seed is None else checks.seed(seed)
        self._predict_stream = stream_from(self._seed, _PREDICT_STREAM)
        self._envs: envs.Slots | None = None  # where `learn` stopped
        self._in_use: Any = None
        self.schedules: dict[str, Callable[[float], float]] = {}

        self._lay_out(fields)
        initialize(self._layout.views(self._memory), fixed["policy_kwargs"], self._seed)
        size = self._layout.size
        self._memory[TARGET * size : (TARGET + 1) * size] = self._memory[:size]
        self._learner = learner = records(LEARNER)
        fields |= {"size": size, "log_std": self._layout.log_std}
        fields["critic"] = self._layout.layers["head"][0] + 1 if self.actor_critic else 0
        for name, value in (fields | fixed["normalize"] | self._constants()).items():
            learner[name] = value
        learner["stream"] = stream_from(self._seed, AGENT_STREAM)
        learner["obs_count"] = learner["return_count"] = 1e-4
        learner["obs_var"] = learner["return_var"] = 1
        learner["obs_scale"] = 1 / math.sqrt(1 + EPSILON)
        if isinstance(self.action_space, gym.spaces.Box):
            learner["low"][0, : fields["controls"]] = self.action_space.low.ravel()
            learner["high"][0, : fields["controls"]] = self.action_space.high.ravel()
        columns = fields["observed"] * (1 if self.actor_critic else 2) + fields["controls"]
        self._table, self._steps = np.zeros((0, columns), np.float32), records(STEP, 0)
        self._order = np.zeros(0, np.int64)
        if "buffer_size" in fixed:
            self._check_room("buffer_size", fixed["buffer_size"])
        for name in self._live:
            setattr(self, name, given[name])

    def _networks(self, outputs: int) -> list[dict[str, int]]:
        """The widths of each network's layers, by SB3's names."""
        raise NotImplementedError

    def _constants(self) -> dict[str, Any]:
        """The fields of the learner's record that this algorithm fixes."""
        raise NotImplementedError

    def __getattr__(self, name: str) -> Any:
        if name in vars(self).get("_live", ()):
            value = self._learner[name].item()
            return None if value == math.inf else value
        if name in vars(self).get("_fixed", ()):
            return copy.deepcopy(self._fixed[name])
        raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")

    def __setattr__(self, name: str, value: Any) -> None:
        if name in vars(self).get("_live", ()):
            scheduled = name in settings.SCHEDULED and callable(value)
            self._set(name, value(self.progress_remaining) if scheduled else value)
            self.schedules.pop(name, None)
            if scheduled:
                self.schedules[name] = value
        elif name == "env":
            vars(self).update(env=value, _envs=None)
        elif name.startswith("_") or name == "schedules" or "_fixed" not in vars(self):
            super().__setattr__(name, value)
        else:
            raise checks.AgentAttributeError(
                f"{name} cannot be set on a {type(self).__name__}; it takes {', '.join(self._live)}"
            )

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_envs": None, "_in_use": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _memory=aligned_zeros(state["_memory"].shape, np.float32))
        self._memory[:] = state["_memory"]

    @property
    def settings(self) -> dict[str, Any]:
        """The keyword arguments that would build a learner with the present settings."""
        return {name: getattr(self, name) for name in (*self._live, *self._fixed)} | self.schedules

    @property
    def weights(self) -> dict[str, np.ndarray]:
        """A copy of the weights, with the names and shapes of SB3's `policy.state_dict()`."""
        return {name: view.copy() for name, view in self._layout.views(self._memory).items()}

    @property
    def num_timesteps(self) -> int:
        """The steps that all envs together have taken in the present or last run."""
        return self._learner["steps"].item()

    @property
    def progress_remaining(self) -> float:
        """The share of the present run that remains."""
        return 1 - self._learner["progress"].item()

    @property
    def diverged(self) -> bool:
        """Whether its numbers have stopped being finite. It then learns and acts no more."""
        return self._learner["diverged"].item()

    @property
    def last_update(self) -> dict[str, float]:
        """Means over the last update's last epoch, or nothing before the first.

        They are `value_loss`, for PPO and A2C `entropy`, and for PPO `approx_kl`.
        """
        learner = self._learner[0]
        names = ("value_loss", "entropy", "approx_kl")[
            : 1 + self.actor_critic + learner["proximal"]
        ]
        return {name: float(learner[name] / learner["terms"]) for name in names if learner["terms"]}

    def learn(self, total_timesteps: int, reset_num_timesteps: bool = True, **others: Any) -> Self:
        """Learn on `env` as SB3 does, which finishes the last rollout even past the budget.

        Args:
            total_timesteps: The steps to take, in all envs together.
            reset_num_timesteps: False goes on with the last call's episodes and count of steps.

        Raises:
            DivergenceError: If the learner's numbers stop being finite.
        """
        settings.refuse_others("argument", others, ["total_timesteps", "reset_num_timesteps"])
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
        return Life(log["total"].copy(), log["length"].copy(), log["end"].copy(), self.diverged)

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
            learner["stream"] = stream_from(seed, _PREDICT_STREAM)
        log = self._run(learner, running, True, between_calls=between_calls)
        _check_finite(learner)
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
        return self._consult(observation, deterministic, envs.Slots.actions), None

    def values(self, observation: Any) -> np.ndarray:
        """The critic's value of an observation or a batch; for DQN, the value of each action."""
        layers, first = self._layout.layers, self._learner["critic"].item()
        head = layers[layers["head"][first]]

        def read(shown: envs.Slots) -> np.ndarray:
            arguments = (layers, self._memory, first, len(shown.slots), 0)
            linked(forward, *arguments)(*arguments)
            outputs = self._memory[head["result"] :][: len(shown.slots) * head["outputs"]].copy()
            return outputs if self.actor_critic else outputs.reshape(len(shown.slots), -1)

        return self._consult(observation, True, read)

    def check_finite(self) -> None:
        """Raise `DivergenceError` if the learner has diverged."""
        _check_finite(self._learner)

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

    def to_sb3(self, env: Any = None, **arguments: Any) -> Any:
        """An SB3 model with the same weights, settings, optimizer state and running moments.

        Args:
            env: A Gymnasium env, which is copied if `n_envs` is above 1, or an SB3 `VecEnv`.
                By default the learner's own. With `normalize`, it is wrapped in `VecNormalize`.
            **arguments: Further ones for SB3's constructor, such as `seed` and `verbose`.
        """
        from grnm_gym.agents.neural.sb3 import to_sb3

        self.check_finite()
        return to_sb3(self, env if hasattr(env, "step_async") else self._fitting(env), arguments)

    def _set(self, name: str, value: Any) -> None:
        value = settings.LIVE[name](name, value)
        if name == "n_steps":
            self._check_room("n_steps × n_envs", value * self._fixed["n_envs"])
        self._learner[name] = value

    def _check_room(self, name: str, rows: int) -> None:
        row = 4 * self._table.shape[1] + STEP.itemsize + self._order.itemsize
        checks.whole(name, rows, high=checks.MAX_NEURAL_BUFFER_BYTES // row)

    def _lay_out(self, fields: Mapping[str, int]) -> None:
        inputs = fields.get("states", fields["observed"])
        networks = self._networks(fields.get("choices", fields["controls"]))
        activation = settings.ACTIVATIONS[self.policy_kwargs["activation_fn"]]
        log_stds = 0 if "choices" in fields else fields["controls"]
        self._layout = Layout(inputs, networks, activation, log_stds)
        self._memory = self._layout.new_memory()

    def _fitting(self, env: Any) -> Any:
        """The env that is meant, once its spaces are known to be the learner's."""
        env = self.env if env is None else env
        if env is None:
            raise ValueError("this learner was loaded without an env; give it one")
        env = gym.make(env) if isinstance(env, str) else env
        (observations, actions), ours = envs.spaces_of(env), self.observation_space
        # The bounds of observations play no part in learning, so a related task may differ in them.
        alike = isinstance(observations, gym.spaces.Box) and isinstance(ours, gym.spaces.Box)
        if actions != self.action_space or not (
            observations.shape == ours.shape if alike else observations == ours
        ):
            raise ValueError(
                f"the learner was built for {ours} and {self.action_space}, "
                f"but this env has {observations} and {actions}"
            )
        return env

    def _start(
        self, env: Any, count: int, seed: int | None, max_steps: int | None, timed: bool
    ) -> envs.Slots:
        env = self._fitting(env)
        if env.unwrapped is self._in_use:
            raise ValueError("the learner is in the middle of an episode on this env; use another")
        if self._envs and env.unwrapped is self._envs.core:
            self._envs = None  # `learn` cannot go on with episodes that have been reset.
        return envs.started(env, count, seed, max_steps, timed)

    def _plan(
        self,
        learner: np.ndarray,
        steps: int | None,
        episodes: int | None,
        done: int = 0,
        **flags: bool,
    ) -> None:
        """Make a record ready for a run."""
        record = learner[0]
        record["step_budget"], record["episode_budget"] = (
            steps or loop.NEVER,
            episodes or loop.NEVER,
        )
        record["steps"], record["progress"] = done, done / record["step_budget"]
        record["phase"], record["pause_at"] = loop.BEGIN, loop.NEVER
        record["episodes"] = record["collected"] = record["logged"] = record["wanted"] = 0
        for name in ("learning", "deterministic", "whole_rollouts"):
            record[name] = flags.get(name, False)
        if record["learning"]:
            record["wanted"] = self._fixed["n_envs"] + (
                0 if self.actor_critic else record["stored"]
            )

    def _onlooker(self, deterministic: bool, episodes: int | None = None) -> np.ndarray:
        """A copy of the record, for acting without learning."""
        self.check_finite()
        learner = self._learner.copy()
        self._plan(
            learner, None, episodes, deterministic=checks.flag("deterministic", deterministic)
        )
        learner["stream"] = self._predict_stream
        return learner

    def _learn(self, running: envs.Slots, keeping: bool, *hooks: Any) -> np.ndarray:
        self._envs, self._in_use = None, running.core
        try:
            log = self._run(self._learner, running, keeping, *hooks)
        finally:
            self._in_use = None
        self._learner["diverged"] |= not np.isfinite(self._memory[: self._layout.size]).all()
        return log

    def _run(
        self,
        learner: np.ndarray,
        running: envs.Slots,
        keeping: bool,
        before_update: Callable[[Self], Any] | None = None,
        every: int = 1,
        between_calls: Callable[[], Any] | None = None,
    ) -> np.ndarray:
        """Call the loop until it is done. Returns the episodes that ended, if `keeping` them."""
        advance, record = loop.loop_for(self.rules), learner[0]
        log, logs = records(EPISODE, len(running.slots) + 1024), []
        next_call = every if before_update else loop.NEVER
        status = loop.RESTING
        while status != loop.DONE:
            if status == loop.BAD_NUMBER:
                raise running.complaint()
            if status == loop.PAUSED:
                for name, schedule in self.schedules.items():
                    self._set(name, schedule(self.progress_remaining))
                if before_update and record["steps"] >= next_call:
                    before_update(self)
                    next_call = self.num_timesteps + every
            else:
                if keeping:
                    logs.append(log[: record["logged"]].copy())
                record["logged"] = 0
                self._grow(int(record["wanted"]))
            record["pause_at"] = 0 if self.schedules else next_call
            arguments = (*self._arrays(learner), log, running.slots, *running.kernel)
            while True:
                if between_calls:
                    between_calls()
                if (status := advance(*arguments)) != loop.STEP_ENVS:
                    break
                running.step()
        return np.concatenate([*logs, log[: record["logged"]]])

    def _arrays(self, learner: np.ndarray) -> tuple[np.ndarray, ...]:
        return learner, self._layout.layers, self._memory, self._table, self._steps, self._order

    def _grow(self, wanted: int) -> None:
        """Make room for `wanted` stored steps. A large buffer costs nothing until it is filled."""
        if wanted > (size := len(self._steps)):
            most = self._fixed.get("buffer_size") or (self.n_steps + 1) * self.n_envs
            rows = max(wanted, CHUNK, min(max(2 * size, 4096), most))
            self._table, self._steps, self._order = (
                _lengthened(each, rows) for each in (self._table, self._steps, self._order)
            )

    def _consult(
        self, observation: Any, deterministic: bool, read: Callable[[envs.Slots], np.ndarray]
    ) -> Any:
        """Act on one observation or a batch, and `read` something off for each."""
        given = np.asarray(observation)
        if given.dtype.kind not in "fiub":
            raise ValueError(f"the observation {observation!r} does not hold numbers")
        single = given.ndim <= len(self.observation_space.shape)
        batch, parts = given[None] if single else given, []
        checks.whole("the number of observations", len(batch))
        for first in range(0, len(batch), CHUNK):
            part, learner = batch[first : first + CHUNK], self._onlooker(deterministic)
            shown = envs.Slots(self.observation_space, self.action_space, len(part))
            shown.show(part)
            arguments = (records(EPISODE, len(part)), shown.slots, *loop.NO_KERNEL)
            if loop.loop_for(self.rules)(*self._arrays(learner), *arguments) == loop.BAD_NUMBER:
                raise shown.complaint()
            _check_finite(learner)
            self._predict_stream = learner["stream"].item()
            parts.append(read(shown))
        return parts[0][0] if single else np.concatenate(parts)


def _check_finite(learner: np.ndarray) -> None:
    if learner["diverged"].item():
        raise checks.DivergenceError(
            "the learner has diverged: its numbers are no longer finite; "
            "lower learning_rate, or set normalize=True"
        )


def _lengthened(array: np.ndarray, rows: int) -> np.ndarray:
    longer = np.zeros((rows, *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    return longer
