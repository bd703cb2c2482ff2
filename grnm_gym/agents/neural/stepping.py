"""The envs that a neural learner lives in, however they are stepped."""

import copy
import math
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorEnv

from grnm_gym import checks
from grnm_gym.agents.neural.loop import LARGEST, NO_KERNEL
from grnm_gym.agents.training import compiled_core, step_cap
from grnm_gym.compiled.jit import records
from grnm_gym.compiled.slots import SLOT


def spaces_of(env: Any) -> tuple[Any, Any]:
    """The observation and action spaces of an env, or of one env in a vector."""
    if isinstance(env, VectorEnv):
        return env.single_observation_space, env.single_action_space
    if not isinstance(env, gym.Env):
        raise TypeError(f"env must be a Gymnasium env or vector env, not {env!r}")
    return env.observation_space, env.action_space


def copies_of(env: gym.Env, count: int) -> list[gym.Env]:
    """The env itself, and then copies of it."""
    return [env, *(copy.deepcopy(env) for _ in range(count - 1))]


class Slots:
    """One record for each env, and Python's way to read and write them.

    Attributes:
        slots: The records.
        core: The env or vector env that is stepped, without its wrappers.
        kernel: The address of a kernel that steps the envs, with its arguments; or `NO_KERNEL`.
    """

    def __init__(self, observation_space: Any, action_space: Any, count: int) -> None:
        self.slots = slots = records(SLOT, count)
        self.core: Any = None
        self.kernel: tuple[Any, ...] = NO_KERNEL
        self._space, self._action_space = observation_space, action_space
        self._shape = observation_space.shape
        size, batch = math.prod(self._shape), (count, *self._shape)
        self._seen, self._final = (
            slots[name][:, :size].reshape(batch) for name in ("seen", "final")
        )
        controls = slots["action"][:, : math.prod(action_space.shape)]
        self._actions = controls.reshape(count, *action_space.shape)
        self._rewards, self._lengths = slots["reward"], slots["length"]
        self._terminated, self._truncated = slots["terminated"], slots["truncated"]

    def show(self, observations: Any) -> None:
        """Write one observation for each env."""
        self._seen[:] = self._checked(observations, self._seen.shape)

    def actions(self) -> np.ndarray:
        """The learner's action for each env."""
        return self._actions.astype(self._action_space.dtype)

    def step(self) -> None:
        """Step every env, and start new episodes where they end."""
        raise NotImplementedError

    def complaint(self) -> ValueError:
        """The error for numbers that the loop has refused."""
        for reward in self._rewards[~(np.abs(self._rewards) <= LARGEST)]:
            return ValueError(f"the env gave a reward of {reward}; rewards must be finite")
        seen = np.concatenate([self._seen, self._final[self._terminated | self._truncated]])
        if isinstance(self._space, gym.spaces.Discrete):
            wrong = seen[~np.isin(seen - self._space.start, np.arange(self._space.n))][0]
            return ValueError(f"the observation {wrong:g} does not fit the space {self._space}")
        wrong = next(each for each in seen if not (np.abs(each) <= LARGEST).all())
        return ValueError(f"the observation {wrong} holds NaN, or is infinite as float32")

    def _checked(self, observation: Any, shape: tuple[int, ...]) -> Any:
        """NumPy would broadcast an observation of the wrong shape."""
        if getattr(observation, "shape", None) != shape and np.shape(observation) != shape:
            raise ValueError(
                f"an observation of shape {np.shape(observation)} does not fit the space "
                f"{self._space}, which needs {shape}"
            )
        return observation


class Copies(Slots):
    """An env and copies of it. Env i starts from `seed + i`."""

    def __init__(self, env: gym.Env, count: int, seed: int | None, limit: int) -> None:
        super().__init__(*spaces_of(env), count)
        self.core, self._envs, self._limit = env.unwrapped, copies_of(env, count), limit
        self._discrete = isinstance(env.action_space, gym.spaces.Discrete)
        if seed is None and count > 1:  # The copies' generators are all in one state.
            seed = int(env.np_random.integers(2**62))
        for index, each in enumerate(self._envs):
            observation, _ = each.reset(seed=seed if seed is None else seed + index)
            self._seen[index] = self._checked(observation, self._shape)
        if core := compiled_core(env):
            cores: Any = [each.unwrapped for each in self._envs]
            states = np.concatenate([each.states for each in cores]) if count > 1 else core.states
            self.kernel = (core.stepper, states.view(np.uint8), core.world, limit)

    def step(self) -> None:
        actions = self.actions()
        for index, env in enumerate(self._envs):
            action = actions.item(index) if self._discrete else actions[index]
            observation, reward, terminated, truncated, _ = env.step(action)
            truncated = truncated or self._lengths.item(index) + 1 >= self._limit
            self._rewards[index] = reward
            self._terminated[index], self._truncated[index] = terminated, truncated
            if terminated or truncated:
                self._final[index] = self._checked(observation, self._shape)
                observation, _ = env.reset()
            self._seen[index] = self._checked(observation, self._shape)


class Vector(Slots):
    """A Gymnasium vector env, in any autoreset mode."""

    def __init__(self, env: Any, seed: int | None) -> None:
        super().__init__(*spaces_of(env), env.num_envs)
        self.core, self._env = env.unwrapped, env
        # Gymnasium's own vector envs share one `metadata`, which the newest of them overwrites.
        mode = getattr(env.unwrapped, "autoreset_mode", None)
        self._mode = AutoresetMode(mode or env.metadata.get("autoreset_mode", "NextStep"))
        # Restarting an env at once saves the step that it would spend on that, but some vector
        # envs and wrappers ignore the mask, and would restart all.
        if self._mode is AutoresetMode.NEXT_STEP and type(env) in (SyncVectorEnv, AsyncVectorEnv):
            self._mode = AutoresetMode.DISABLED
        self.show(env.reset(seed=seed)[0])
        if getattr(env, "follows_dynamics", False):
            self.kernel = env.stepper_with_arguments()

    def step(self) -> None:
        if self._mode is AutoresetMode.NEXT_STEP:
            self.slots["skipped"] = self._terminated | self._truncated
        seen, rewards, terminated, truncated, info = self._env.step(self.actions())
        self._rewards[:], self._terminated[:], self._truncated[:] = rewards, terminated, truncated
        self.show(seen)
        ended = self._terminated | self._truncated
        if not ended.any():
            return
        for index in np.flatnonzero(ended):
            last = info["final_obs"] if self._mode is AutoresetMode.SAME_STEP else seen
            self._final[index] = self._checked(last[index], self._shape)
        if self._mode is AutoresetMode.DISABLED:
            self._seen[ended] = self._env.reset(options={"reset_mask": ended})[0][ended]


def started(env: Any, count: int, seed: int | None, max_steps: int | None, timed: bool) -> Slots:
    """Reset `count` envs. A life that is not `timed` in steps needs its episodes to end."""
    seed = None if seed is None else checks.whole("seed", seed, 0, checks.MAX_SEED - count + 1)
    if not isinstance(env, VectorEnv):
        return Copies(env, count, seed, step_cap(env, max_steps, timed))
    if max_steps is not None:
        raise ValueError("max_steps has no effect on a vector env; give it a time limit of its own")
    if env.num_envs != count:
        raise ValueError(f"this needs a single env or a vector of {count}, not of {env.num_envs}")
    return Vector(env, seed)
