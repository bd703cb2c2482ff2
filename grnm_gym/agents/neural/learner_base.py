"""What a neural learner holds: its settings, its weights and its stored steps."""

import copy
import math
import secrets
from collections.abc import Callable, Mapping
from types import ModuleType
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np

from grnm_gym import checks
from grnm_gym.agents.neural import arguments, stepping
from grnm_gym.agents.neural.inputs import EPSILON
from grnm_gym.agents.neural.layout import TARGET, Layout, initialize
from grnm_gym.agents.neural.state import LEARNER, STEP
from grnm_gym.compiled.jit import aligned_zeros, records
from grnm_gym.compiled.streams import AGENT_STREAM, stream_from

PREDICT_STREAM = ~AGENT_STREAM


class LearnerBase:
    """Holds the settings as attributes, and the arrays that the rules work on."""

    algorithm: ClassVar[str]
    update_rule: ClassVar[str]  # the signal that tells a modulator of this kind of update
    tuned: ClassVar[tuple[str, ...]]  # the settings that matter most, which `tune` searches
    rules: ClassVar[ModuleType]
    actor_critic: ClassVar[bool]

    def _build(self, env: Any, seed: int | None, given: dict[str, Any], others: Any) -> None:
        """Set up from the constructor's arguments: those `given` by name, and any `others`."""
        if isinstance(env, str) and env.endswith("Policy"):
            raise TypeError(f"leave out {env!r}: the first argument is the env")
        arguments.refuse_others("argument", others, given)
        self.env = gym.make(env) if isinstance(env, str) else env
        self.observation_space, self.action_space = stepping.spaces_of(self.env)
        fields = arguments.space_fields(self.observation_space, self.action_space)
        if not (self.actor_critic or "choices" in fields):
            raise TypeError(f"DQN needs a Discrete action space, not {self.action_space}")
        count = self.env.num_envs if isinstance(self.env, gym.vector.VectorEnv) else None
        if given["n_envs"] is None:
            given["n_envs"] = count or 1
        if count not in (None, given["n_envs"]):
            raise ValueError(f"n_envs is {given['n_envs']}, but the vector env has {count}")
        fixed = {k: check(k, given[k]) for k, check in arguments.FIXED.items() if k in given}
        fixed["policy_kwargs"] = arguments.policy_settings(
            given["policy_kwargs"], self.actor_critic
        )
        fixed["normalize"] = arguments.normalizing(given["normalize"], self.observation_space)
        self._fixed, self._live = fixed, [name for name in given if name in arguments.LIVE]
        self._seed = secrets.randbits(63) if seed is None else checks.seed(seed)
        self._predict_stream = stream_from(self._seed, PREDICT_STREAM)
        self._envs: stepping.Slots | None = None  # where `learn` stopped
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
            scheduled = name in arguments.SCHEDULED and callable(value)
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

    @property
    def gradient_steps_taken(self) -> int:
        """In all of its runs together."""
        return self._learner["descents"].item()

    def newest_steps(self, count: int | None = None) -> np.ndarray:
        """The last `STEP` records, shaped (steps, envs), for `before_update`.

        They are those since the last update, or `count` of them if DQN's buffer holds so many.
        """
        learner, envs = self._learner[0], self._fixed["n_envs"]
        end = learner["stored" if self.actor_critic else "position"]
        count = learner["collected"] * envs if count is None else min(count, learner["stored"])
        if count > learner["stored"]:
            raise ValueError("buffer_size must hold the steps between two updates")
        stored = self._steps[: learner["stored"]]
        steps = stored[end - count : end] if count <= end else stored[np.arange(end - count, end)]
        return steps.reshape(-1, envs)

    def check_finite(self) -> None:
        """Raise `DivergenceError` if the learner has diverged."""
        raise_if_diverged(self._learner)

    def override(self, name: str, value: float) -> None:
        """Put a modulator's value in force, unchecked. Schedules and normalising are left alone."""
        if name == "exploration_rate":
            self._learner["exploration_initial_eps"] = value
            self._learner["exploration_final_eps"] = value
        self._learner[name] = value

    def _set(self, name: str, value: Any) -> None:
        value = arguments.LIVE[name](name, value)
        if name == "n_steps":
            self._check_room("n_steps × n_envs", value * self._fixed["n_envs"])
        if name == "gamma":
            self._learner["return_gamma"] = value
        self._learner[name] = value

    def _check_room(self, name: str, rows: int) -> None:
        row = 4 * self._table.shape[1] + STEP.itemsize + self._order.itemsize
        checks.whole(name, rows, high=checks.MAX_NEURAL_BUFFER_BYTES // row)

    def _lay_out(self, fields: Mapping[str, int]) -> None:
        inputs = fields.get("states", fields["observed"])
        networks = self._networks(fields.get("choices", fields["controls"]))
        activation = arguments.ACTIVATIONS[self.policy_kwargs["activation_fn"]]
        log_stds = 0 if "choices" in fields else fields["controls"]
        self._layout = Layout(inputs, networks, activation, log_stds)
        self._memory = self._layout.new_memory()


def raise_if_diverged(learner: np.ndarray) -> None:
    if learner["diverged"].item():
        raise checks.DivergenceError(
            "the learner has diverged: its numbers are no longer finite; "
            "lower learning_rate, or set normalize=True"
        )
