"""The vector face of a task whose rules are compiled."""

import copy
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from grnm_gym import checks
from grnm_gym.compiled.jit import HoldsKernels
from grnm_gym.compiled.streams import ENV_STREAM, seed_stream
from grnm_gym.envs.dynamics import write_observation

# In place of an env's count of steps, once its episode has ended.
_ENDED = -1
# As in `gym.make`.
_NO_LIMIT = -1


class CompiledVectorEnv(HoldsKernels, VectorEnv):
    """Copies of a `CompiledEnv` that all step in one compiled call.

    For the same seeds it gives exactly what Gymnasium's `SyncVectorEnv` gives, `reset_mask` and
    the three autoreset modes included. `gym.make_vec` returns one for every built-in id.

    Args:
        env: The `CompiledEnv` to copy, without wrappers. It is left as it is.
        num_envs: The number of copies.
        max_episode_steps: The step at which an episode is truncated. None takes it from the
            env's protocol, and -1 never truncates.
        autoreset_mode: When an env whose episode has ended starts the next.
    """

    def __init__(
        self,
        env: Any,
        num_envs: int = 1,
        max_episode_steps: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    ) -> None:
        bare = isinstance(env, gym.Env) and getattr(env, "follows_dynamics", False)
        if not bare:
            raise TypeError(
                f"{env} is not a bare CompiledEnv, and compiled code would skip a wrapper or an "
                'overridden step or reset; use env.unwrapped, or vectorization_mode="sync"'
            )
        env.check_observe()
        self.num_envs = self._count = checks.whole("num_envs", num_envs, 1, checks.MAX_VECTOR_ENVS)
        size = self._count * env.states.nbytes
        checks.whole("the size of all states, in bytes,", size, high=checks.MAX_VECTOR_BYTES)
        if max_episode_steps is None:
            max_episode_steps = env.protocol.max_steps if env.protocol else _NO_LIMIT
        if max_episode_steps != _NO_LIMIT:
            checks.whole("max_episode_steps", max_episode_steps, high=2**62)
        self._limit = int(max_episode_steps)
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self.metadata = {**env.metadata, "autoreset_mode": self.autoreset_mode}
        self.render_mode = env.render_mode
        self.protocol = env.protocol
        self._env = env = copy.deepcopy(env)
        self.single_observation_space = env.observation_space
        self.single_action_space = env.action_space
        self.observation_space = batch_space(env.observation_space, self._count)
        self.action_space = batch_space(env.action_space, self._count)
        self._batch: tuple[Any, Any] = self.observation_space.shape, self.observation_space.dtype
        self._states = np.repeat(env.states, self._count)
        self._masked = "action_mask" in env.state.dtype.fields
        self._clocks = np.zeros(self._count, np.int64)
        self._seeded_from: np.random.Generator | None = None

    @property
    def states(self) -> np.ndarray:
        """One state record per env. Read and write fields by name: `envs.states["position"]`."""
        return self._states

    @property
    def follows_dynamics(self) -> bool:
        """False if `step` or `reset` is overridden, since compiled loops would skip the change."""
        own = (getattr(method, "__func__", None) for method in (self.step, self.reset))
        return tuple(own) == (CompiledVectorEnv.step, CompiledVectorEnv.reset)

    def stepper_with_arguments(self) -> tuple[int, np.ndarray, np.ndarray, int]:
        """What a neural learner needs to step these envs in place. See `stepper_address`."""
        return self._env.stepper, self._states.view(np.uint8), self._env.world, self._limit

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Start new episodes. One seed gives env i `seed + i`; a list gives each its own."""
        chosen = self._chosen(options or {})
        seeds, reseed = self._seeds(seed)
        if isinstance(seed, int | np.integer):
            super().reset(seed=int(seed))
        elif self.np_random is not self._seeded_from:
            drawn = self.np_random.integers(2**63, size=self._count, dtype=np.uint64)
            seeds, reseed = np.where(reseed, seeds, drawn), np.ones_like(reseed)
        self._seeded_from = self.np_random
        return self._restarted(chosen, seeds, reseed), self._info(chosen)

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        """Step every env. The arrays returned are new, so they can be kept."""
        env, count, mode = self._env, self._count, self.autoreset_mode
        actions = env.actions.many(actions, count)
        if self._seeded_from is None:
            raise gym.error.ResetNeeded("call reset() before step()")
        if mode is AutoresetMode.DISABLED and self._clocks.min() == _ENDED:
            raise gym.error.ResetNeeded(
                f"the episode of env {self._clocks.argmin()} has ended and autoreset is disabled; "
                'call reset(options={"reset_mask": terminated | truncated})'
            )
        seen, rewards = np.empty(*self._batch), np.empty(count)
        terminated, truncated = np.empty(count, np.bool_), np.empty(count, np.bool_)
        self._step(
            self._states,
            self._clocks,
            self._limit,
            actions,
            env.world,
            seen.ravel(),
            rewards,
            terminated,
            truncated,
        )
        if mode is AutoresetMode.SAME_STEP and (ended := terminated | truncated).any():
            final = _final_info(seen, ended) | {"final_info": self._info(ended)}
            restarted = self._restarted(ended, *self._seeds(None))
            return restarted, rewards, terminated, truncated, final | self._info()
        return seen, rewards, terminated, truncated, self._info() if self._masked else {}

    def render(self) -> tuple[Any, ...]:
        """One frame per env."""
        frames = []
        for state in self._states:
            self._env.states[0] = state
            frames.append(self._env.render())
        return tuple(frames)

    def _info(self, which: np.ndarray | None = None) -> dict[str, Any]:
        """The action masks of these envs, or of all, as Gymnasium's vector envs batch them."""
        if not self._masked:
            return {}
        which = np.ones(self._count, np.bool_) if which is None else which.copy()
        masks = self._states["action_mask"].astype(np.int8) * which[:, None]
        return {"action_mask": masks, "_action_mask": which}

    def _chosen(self, options: dict[str, Any]) -> np.ndarray:
        for name in options:
            checks.one_of("reset option", name, ["reset_mask"])
        mask = np.array(options["reset_mask"]) if options else np.ones(self._count, np.bool_)
        if mask.shape != (self._count,) or mask.dtype != np.bool_:
            raise ValueError(
                f"reset_mask must be bools of shape ({self._count},), "
                f"not {mask.dtype} of shape {mask.shape}"
            )
        if self._seeded_from is None and not mask.all():
            raise gym.error.ResetNeeded("the first reset() must start every env")
        return mask

    def _seeds(self, seed: Any) -> tuple[np.ndarray, np.ndarray]:
        """Each env's seed, and whether it has one."""
        if seed is None:
            return np.zeros(self._count, np.uint64), np.zeros(self._count, np.bool_)
        if np.ndim(seed) == 0:
            first = checks.whole("seed", seed, 0, checks.MAX_SEED - self._count + 1)
            seeds = np.uint64(first) + np.arange(self._count, dtype=np.uint64)
            return seeds, np.ones(self._count, np.bool_)
        if len(seed) != self._count:
            raise ValueError(f"got {len(seed)} seeds for {self._count} envs")
        seeds = np.array([0 if each is None else checks.seed(each) for each in seed], np.uint64)
        return seeds, np.array([each is not None for each in seed])

    def _restarted(self, chosen: np.ndarray, seeds: np.ndarray, reseed: np.ndarray) -> np.ndarray:
        seen = np.empty(*self._batch)
        self._start(self._states, chosen, seeds, reseed, self._env.world, seen.ravel())
        self._clocks[chosen] = 0
        return seen

    @cached_property
    def _start(self) -> Callable[..., None]:
        dynamics = self._env.dynamics
        start, observe = dynamics.start, dynamics.observe

        def vector_start(
            states: np.ndarray,
            chosen: np.ndarray,
            seeds: np.ndarray,
            reseed: np.ndarray,
            world: np.ndarray,
            seen: np.ndarray,
        ) -> None:
            for env in range(len(states)):
                if chosen[env]:
                    if reseed[env]:
                        seed_stream(states[env], seeds[env], ENV_STREAM)
                    start(states[env], world)
                write_observation(observe(states[env]), seen, env)

        seeds, flags = self._seeds(None)
        seen = np.empty(1, self._batch[1])
        return dynamics.kernel(
            vector_start, self._states, flags, seeds, flags, self._env.world, seen
        )

    @cached_property
    def _step(self) -> Callable[..., None]:
        dynamics = self._env.dynamics
        start, step, observe = dynamics.start, dynamics.step, dynamics.observe

        def vector_step(
            states: np.ndarray,
            clocks: np.ndarray,
            limit: int,
            actions: np.ndarray,
            world: np.ndarray,
            seen: np.ndarray,
            rewards: np.ndarray,
            terminated: np.ndarray,
            truncated: np.ndarray,
        ) -> None:
            first = 0
            while first < len(states):
                ended = first
                while ended < len(states) and clocks[ended] != _ENDED:
                    ended += 1
                # No env in this run restarts, and no index is negative, so the loop vectorises.
                for env in range(np.uint64(first), np.uint64(ended)):
                    reward, over = step(states[env], actions[env], world)
                    write_observation(observe(states[env]), seen, np.int64(env))
                    clock = clocks[env] + 1
                    rewards[env], terminated[env], truncated[env] = reward, over, clock == limit
                    clocks[env] = _ENDED if bool(over) | (clock == limit) else clock
                if ended < len(states):
                    start(states[ended], world)
                    write_observation(observe(states[ended]), seen, ended)
                    rewards[ended], terminated[ended], truncated[ended] = 0.0, False, False
                    clocks[ended] = 0
                first = ended + 1

        actions = np.array([self._env.actions.example])
        seen, flags = np.empty(1, self._batch[1]), np.empty(1, np.bool_)
        results = (seen, np.empty(1), flags, flags)
        return dynamics.kernel(
            vector_step, self._states, self._clocks, 0, actions, self._env.world, *results
        )


def _final_info(seen: np.ndarray, ended: np.ndarray) -> dict[str, Any]:
    """The last observations of ended episodes, in the form that Gymnasium's vector envs give."""
    final = np.full(len(ended), None, object)
    for env in np.flatnonzero(ended):
        final[env] = seen[env]
    return {"final_obs": final, "_final_obs": ended, "_final_info": ended.copy()}
