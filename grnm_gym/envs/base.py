"""The Gymnasium face of a task whose rules are compiled."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Mapping
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from grnm_gym import checks
from grnm_gym.compiled.jit import HoldsKernels, records
from grnm_gym.compiled.streams import ENV_STREAM, STREAM, seed_stream
from grnm_gym.envs.catalogue import Protocol
from grnm_gym.envs.dynamics import Dynamics, as_observed

if TYPE_CHECKING:
    from grnm_gym.envs.vector import CompiledVectorEnv


def box(low: list[float], high: list[float]) -> spaces.Box:
    """A float32 `Box` from plain lists."""
    return spaces.Box(np.array(low, np.float32), np.array(high, np.float32))


class CompiledEnv(HoldsKernels, gym.Env):
    """A Gymnasium env built from `Dynamics`. `evaluate` runs whole lives on it in compiled code.

    Args:
        dynamics: The task's rules.
        state: The fields of the state record, with their first values: floats, ints or bools.
            Settings belong here too, so that changing one compiles nothing.
        observation_space: A one-dimensional float32 `Box`, or `Discrete`.
        actions: The number of actions.
        world: A table that the rules read and never write. It is stored as 2-D float64.
        protocol: How `evaluate` runs and scores the task, unless told otherwise.
        render_mode: None, or "rgb_array" if the class has a `draw` method.
    """

    metadata: dict[str, Any] = {"render_modes": []}  # noqa: RUF012

    def __init__(
        self,
        dynamics: Dynamics,
        state: Mapping[str, float],
        observation_space: spaces.Box | spaces.Discrete,
        actions: int,
        world: Any = None,
        protocol: Protocol | None = None,
        render_mode: str | None = None,
    ) -> None:
        if render_mode is not None:
            checks.one_of("render_mode", render_mode, self.metadata["render_modes"])
        self._discrete = isinstance(observation_space, spaces.Discrete)
        is_vector = isinstance(observation_space, spaces.Box) and len(observation_space.shape) == 1
        if not (self._discrete or (is_vector and observation_space.dtype == np.float32)):
            raise TypeError(
                "observation_space must be Discrete or a one-dimensional float32 Box, "
                f"not {observation_space}"
            )
        self.dynamics = dynamics
        self.protocol = protocol
        self.render_mode = render_mode
        self.observation_space = observation_space
        self._actions = checks.whole("actions", actions, high=checks.MAX_ACTIONS)
        self.action_space = spaces.Discrete(self._actions)
        self.world = np.array([[0.0]] if world is None else world, np.float64, order="C", ndmin=2)
        if self.world.ndim != 2:
            raise ValueError(f"world must have at most 2 dimensions, not {self.world.ndim}")
        fields = [
            (k, np.int64 if isinstance(v, Integral) else np.float64) for k, v in state.items()
        ]
        self.states = records([STREAM, *fields])
        self.states[0] = (0, *state.values())
        self._observation = np.zeros(observation_space.shape or 1, observation_space.dtype)
        self._seeded_from: np.random.Generator | None = None

    @property
    def state(self) -> np.void:
        """The state record. Read and write its fields by name: `env.state["position"]`."""
        return self.states[0]

    @classmethod
    def vector(
        cls, num_envs: int = 1, max_episode_steps: int | None = None, **arguments: Any
    ) -> CompiledVectorEnv:
        """Many copies of `cls(**arguments)` that step in one compiled call."""
        from grnm_gym.envs.vector import CompiledVectorEnv

        return CompiledVectorEnv(cls(**arguments), num_envs, max_episode_steps)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        if options:
            raise ValueError(f"this env takes no reset options, but got {', '.join(options)}")
        if seed is not None:
            seed = checks.seed(seed)
            super().reset(seed=seed)
        elif self.np_random is not self._seeded_from:
            seed = int(self.np_random.integers(2**63))
        self._seeded_from = self.np_random
        self._start(self.states, self.world, self._observation, seed is not None, seed or 0)
        return self._observed(), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        try:
            index = operator.index(action)
        except TypeError:
            index = -1
        if not 0 <= index < self._actions:
            raise ValueError(
                f"action must be a whole number from 0 to {self._actions - 1}, not {action!r}"
            )
        if self._seeded_from is None:
            raise gym.error.ResetNeeded("call reset() before step()")
        reward, terminated = self._step(self.states, index, self.world, self._observation)
        if not math.isfinite(reward):
            raise ValueError(f"the env's step function gave a reward of {reward}")
        return self._observed(), reward, terminated, False, {}

    def render(self) -> Any:
        if self.render_mode is None:
            gym.logger.warn('render() draws nothing without render_mode="rgb_array"')
            return None
        return self.draw()

    def draw(self) -> np.ndarray:
        """Return a picture of the current state, as a (height, width, 3) array of uint8."""
        raise NotImplementedError(f"{type(self).__name__} has no draw method")

    def check_observe(self) -> None:
        """Raise if `observe` and the observation space differ in size. Kernels assume not."""
        if not self.dynamics.built_in:
            given = np.size(self.dynamics.observe(self.states.copy()[0]))
            if given != self._observation.size:
                raise ValueError(
                    f"observe returns {given} numbers, but the observation space is "
                    f"{self.observation_space}"
                )

    def _observed(self) -> Any:
        return self._observation.item() if self._discrete else self._observation.copy()

    @cached_property
    def _start(self) -> Callable[..., None]:
        self.check_observe()
        start, observe = self.dynamics.start, self.dynamics.observe

        def env_start(
            states: np.ndarray, world: np.ndarray, seen: np.ndarray, reseed: bool, seed: np.uint64
        ) -> None:
            if reseed:
                seed_stream(states[0], seed, ENV_STREAM)
            start(states[0], world)
            for axis, value in enumerate(as_observed(observe(states[0]))):
                seen[axis] = value

        examples = (self.states, self.world, self._observation, True, np.uint64(0))
        return self.dynamics.kernel(env_start, *examples)

    @cached_property
    def _step(self) -> Callable[..., tuple[float, bool]]:
        step, observe = self.dynamics.step, self.dynamics.observe

        def env_step(
            states: np.ndarray, action: int, world: np.ndarray, seen: np.ndarray
        ) -> tuple[float, bool]:
            reward, terminated = step(states[0], action, world)
            for axis, value in enumerate(as_observed(observe(states[0]))):
                seen[axis] = value
            return float(reward), bool(terminated)

        return self.dynamics.kernel(env_step, self.states, 0, self.world, self._observation)
