"""The wrapper for an agent that learns from several envs at once."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode

from grnm_gym.wrappers.attachment import Transition
from grnm_gym.wrappers.modulated import Modulated


class VectorNeuromodulation(Modulated, gym.vector.VectorWrapper):
    """`Neuromodulation` for a vector env, under any autoreset mode. The arguments are the same.

    There is one agent, so there is one network. It steps once per `step`, on the mean of the
    envs' signals. A row that only resets its env is left out. A custom signal gets a batched
    `Transition`. It, and the agent's TD error, may be one number or one per env.
    """

    def _wrap(self, env: gym.vector.VectorEnv) -> float | None:
        if not isinstance(env, gym.vector.VectorEnv):
            raise TypeError(f"expected a Gymnasium vector env, not {env!r}; see Neuromodulation")
        gym.vector.VectorWrapper.__init__(self, env)
        core: Any = env.unwrapped
        # Gymnasium's own vector envs share their metadata with the env's class, so it may be stale.
        declared = env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP)
        mode = AutoresetMode(getattr(core, "autoreset_mode", declared))
        self._resets_by_step = mode == AutoresetMode.NEXT_STEP
        self._stepping = np.ones(env.num_envs, np.bool_)  # the rows of the next step that count
        protocols = [getattr(core, "protocol", None)]
        asks = isinstance(core, gym.vector.SyncVectorEnv | gym.vector.AsyncVectorEnv)
        if asks and all(core.call("has_wrapper_attr", "protocol")):
            protocols = core.get_attr("protocol")
        known = {getattr(protocol, "t_max", None) for protocol in protocols}
        return known.pop() if len(known) == 1 else None

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        which = (options or {}).get("reset_mask", True)  # first, since Gymnasium removes it
        self._observation, info = self.env.reset(seed=seed, options=options)
        self._stepping |= which
        self._begin_episodes(which)
        return self._observation, self._shown(info)

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        before = self._kept_observation() if self._attached.custom_signals else None
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        stepped = self._stepping
        if self._resets_by_step:
            self._stepping = ~np.logical_or(terminated, truncated)
        if not self._frozen and stepped.any():
            step = (actions, rewards, observations, terminated, truncated, info)
            self._advance(Transition(before, *step), stepped)
        self._observation = observations
        return observations, rewards, terminated, truncated, self._shown(info)

    def _advance(self, step: Transition, stepped: np.ndarray) -> None:
        drive = self._attached
        for name, function in drive.custom_signals.items():
            values = self._per_env(f"the signal {name!r}", function(drive.agent, step))
            drive.source.supply(name, values[stepped].mean())
        td_errors = drive.td_error_of and drive.td_error_of(drive.agent)
        td_errors = 0.0 if td_errors is None else self._per_env("the TD error", td_errors)
        outputs = drive.source.step_many(
            step.reward, step.terminated, step.truncated, td_errors, stepped
        )
        drive.write(outputs or drive.values)

    def _per_env(self, what: str, values: Any) -> np.ndarray:
        numbers = np.asarray(values, np.float64).ravel()
        if len(numbers) not in (1, self.num_envs):
            raise ValueError(
                f"{what} must be one number or one for each of {self.num_envs} envs, "
                f"not {len(numbers)}"
            )
        return np.broadcast_to(numbers, self.num_envs)

    def _shown(self, info: dict[str, Any]) -> dict[str, Any]:
        if not self._in_info:
            return info
        columns = {}
        for name, value in self.modulation.items():
            columns[name] = np.full(self.num_envs, value)
            columns[f"_{name}"] = np.ones(self.num_envs, np.bool_)
        return {**info, "modulation": columns, "_modulation": np.ones(self.num_envs, np.bool_)}
