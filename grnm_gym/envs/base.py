"""The Gymnasium face of a task whose rules are compiled."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode

from grnm_gym import checks
from grnm_gym.compiled.jit import HoldsKernels
from grnm_gym.compiled.streams import ENV_STREAM, seed_stream
from grnm_gym.envs.actions import actions_for
from grnm_gym.envs.catalogue import Protocol
from grnm_gym.envs.dynamics import Dynamics, is_built_in, write_observation
from grnm_gym.envs.state import state_record, world_table
from grnm_gym.envs.vector import CompiledVectorEnv
lazy from grnm_gym.envs.stepper import stepper_address


def box(low: list[float], high: list[float]) -> spaces.Box:
    """A float32 `Box` from plain lists."""
    return spaces.Box(np.array(low, np.float32), np.array(high, np.float32))


class CompiledEnv(HoldsKernels, gym.Env):
    """A Gymnasium env built from `Dynamics`. `evaluate` runs whole lives on it in compiled code.

    Args:
        dynamics: The task's rules.
        state: The fields of the state record, with their first values: floats, ints, bools or
            arrays of those. Settings belong here too, so that changing one compiles nothing.
            A field `action_mask`, with a bool for each action, is put in every `info`.
        observation_space: A one-dimensional float32 `Box`, or `Discrete`.
        actions: The number of actions, or a one-dimensional `Box` of continuous ones. Those
            reach `step` as a float64 array, clipped to the bounds.
        world: A table that the rules read and never write. It is stored as 2-D float64.
        protocol: How `evaluate` runs and scores the task, unless told otherwise.
        render_mode: None, or "rgb_array" if the class has a `draw` method.
    """

    metadata: dict[str, Any] = {"render_modes": []}  # noqa: RUF012

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        modes = list(cls.metadata.get("render_modes", []))
        if cls.draw is not CompiledEnv.draw and "rgb_array" not in modes:
            modes.append("rgb_array")
        cls.metadata = {"render_fps": 30, **cls.metadata, "render_modes": modes}

    def __init__(
        self,
        dynamics: Dynamics,
        state: Mapping[str, Any],
        observation_space: spaces.Box | spaces.Discrete,
        actions: int | spaces.Discrete | spaces.Box,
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
        if not isinstance(dynamics, Dynamics):
            raise TypeError(f"dynamics must be Dynamics(start, step, observe), not {dynamics!r}")
        if not isinstance(protocol, Protocol | None):
            raise TypeError(f"protocol must be Protocol(episodes, max_steps), not {protocol!r}")
        self.protocol = protocol
        self.render_mode = render_mode
        self.observation_space = observation_space
        self.actions = actions_for(actions)
        self.action_space = self.actions.space
        self._world = world_table(world)
        self._states = state_record(state)
        self._masked = "action_mask" in state
        if self._masked and np.shape(state["action_mask"]) != (getattr(self.action_space, "n", 0),):
            raise ValueError("the field action_mask needs one value for each discrete action")
        self._observation = np.zeros(observation_space.shape or 1, observation_space.dtype)
        checks.whole("an observation's size", self._observation.size, high=checks.MAX_DIMENSIONS)
        # Only in our own envs are rules known to fit the state, the world and the spaces.
        lineage = type(self).__mro__
        ours = any(map(is_built_in, lineage[: lineage.index(CompiledEnv)]))
        if not (ours and dynamics.built_in):
            dynamics = dynamics.checked(self._states, self.actions.example, observation_space)
        self._dynamics = dynamics
        self._seeded_from: np.random.Generator | None = None

    # Kernels do not check their arguments' types, so none of these can be replaced.
    @property
    def dynamics(self) -> Dynamics:
        """The rules, ready for kernels to call."""
        self.check_observe()
        return self._dynamics

    @property
    def states(self) -> np.ndarray:
        """The state record in an array of one, which is how kernels take it."""
        return self._states

    @property
    def world(self) -> np.ndarray:
        """The table that the rules read."""
        return self._world

    @property
    def state(self) -> np.void:
        """The state record. Read and write its fields by name: `env.state["position"]`."""
        return self.states[0]

    @property
    def follows_dynamics(self) -> bool:
        """False if `step` or `reset` is overridden, since compiled loops would skip the change."""
        own = (getattr(method, "__func__", None) for method in (self.step, self.reset))
        return tuple(own) == (CompiledEnv.step, CompiledEnv.reset)

    @property
    def stepper(self) -> int:
        """The address of the kernel by which a neural learner steps this env and its copies."""
        return stepper_address(self.dynamics, self.states.dtype, self.actions.example)

    def first_states(self, seeds: np.ndarray) -> np.ndarray:
        """The state that the compiled loop starts each seed's life from, or one for them all."""
        return self.states

    @classmethod
    def vector(
        cls,
        num_envs: int = 1,
        max_episode_steps: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **arguments: Any,
    ) -> CompiledVectorEnv:
        """Many copies of `cls(**arguments)` that step in one compiled call."""
        return CompiledVectorEnv(cls(**arguments), num_envs, max_episode_steps, autoreset_mode)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        if options:
            raise ValueError(f"this env takes no reset options, but got {list(options)}")
        if seed is not None:
            seed = checks.seed(seed)
            super().reset(seed=seed)
        elif self.np_random is not self._seeded_from:
            seed = int(self.np_random.integers(2**63))
        self._seeded_from = self.np_random
        self._start(self._states, self._world, self._observation, seed is not None, seed or 0)
        return self._observed(), self._info()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        action = self.actions.one(action)
        if self._seeded_from is None:
            raise gym.error.ResetNeeded("call reset() before step()")
        reward, terminated = self._step(self._states, action, self._world, self._observation)
        return self._observed(), reward, terminated, False, self._info()

    def render(self) -> Any:
        if self.render_mode is None:
            gym.logger.warn('render() draws nothing without render_mode="rgb_array"')
            return None
        return self.draw()

    def draw(self) -> np.ndarray:
        """Return a picture of the current state, as a (height, width, 3) array of uint8."""
        raise NotImplementedError(f"{type(self).__name__} has no draw method")

    def check_observe(self) -> None:
        """Raise if a space has been replaced by one that the rules do not fit."""
        if self.action_space != self.actions.space:
            raise ValueError(
                f"step takes actions from {self.actions.space}, but the action space has been "
                f"changed to {self.action_space}"
            )
        space, seen = self.observation_space, self._observation
        if (space.shape or (1,), space.dtype) != (seen.shape, seen.dtype):
            raise ValueError(
                f"observe returns {seen.size} {seen.dtype} numbers, but the observation space "
                f"has been changed to {space}"
            )

    def _info(self) -> dict[str, Any]:
        return (
            {"action_mask": self._states["action_mask"][0].astype(np.int8)} if self._masked else {}
        )

    def _observed(self) -> Any:
        return self._observation.item() if self._discrete else self._observation.copy()

    @cached_property
    def _start(self) -> Callable[..., None]:
        start, observe = self.dynamics.start, self.dynamics.observe

        def env_start(
            states: np.ndarray, world: np.ndarray, seen: np.ndarray, reseed: bool, seed: np.uint64
        ) -> None:
            if reseed:
                seed_stream(states[0], seed, ENV_STREAM)
            start(states[0], world)
            write_observation(observe(states[0]), seen, 0)

        examples = (self.states, self.world, self._observation, True, np.uint64(0))
        return self.dynamics.kernel(env_start, *examples)

    @cached_property
    def _step(self) -> Callable[..., tuple[float, bool]]:
        step, observe = self.dynamics.step, self.dynamics.observe

        def env_step(
            states: np.ndarray, action: Any, world: np.ndarray, seen: np.ndarray
        ) -> tuple[float, bool]:
            reward, terminated = step(states[0], action, world)
            write_observation(observe(states[0]), seen, 0)
            return float(reward), bool(terminated)

        examples = (self.states, self.actions.example, self.world, self._observation)
        return self.dynamics.kernel(env_step, *examples)
