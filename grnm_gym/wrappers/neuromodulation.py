"""The Gymnasium wrapper that sets an agent's parameters on every step."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import gymnasium as gym

from grnm_gym.envs.catalogue import protocol_of
from grnm_gym.grn.loading import ModulatorLike, is_shipped
from grnm_gym.wrappers.binding import Target
from grnm_gym.wrappers.drive import CustomSignal, Hookup, Transition
from grnm_gym.wrappers.modulated import DETACHED, Modulated


class Neuromodulation(Modulated, gym.Wrapper, gym.utils.RecordConstructorArgs):
    """Steps a modulator once per `step`, and writes its outputs to the agent before it learns.

    The modulator's state belongs to the agent's life, so no `reset` clears it; `restart` does.
    The env's spec records the modulator but no agent: an env made from it needs `attach`.

    Args:
        env: Any Gymnasium env.
        modulator: A shipped name, a `.json` path, a `Modulator` or a `Fixed`. By default
            "generic" for one of our agents that sees this env's observations, else "blackbox".
        agent: Any object. Without one, read the outputs from `modulation`.
        attributes: For each output to drive, the agent's attribute or a setter function. Dots
            lead inward, as in "optimizer.param_groups.0.lr". By default each output goes to the
            attribute of its own name.
        starts: Starting values, by output. Needed for the setter of an output that is a multiple.
        custom_signals: For each signal that is not built in, `(agent, transition) -> [0, 1]`.
        td_error: The attribute that holds the agent's last TD error, or a function of the agent
            that returns it. By default "td_error".
        t_max: The expected length of an episode, for the signal "episode_time". Built-in envs
            know theirs.
        info: Put `modulation` in every `info`, under that name.
    """

    def __init__(
        self,
        env: gym.Env,
        modulator: ModulatorLike | None = None,
        agent: Any = None,
        *,
        attributes: Mapping[str, Target] | None = None,
        starts: Mapping[str, float] | None = None,
        custom_signals: Mapping[str, CustomSignal] | None = None,
        td_error: str | Callable[[Any], Any] | None = None,
        t_max: float | None = None,
        info: bool = False,
    ) -> None:
        if isinstance(env, gym.vector.VectorEnv):
            raise TypeError("this is a vector env; wrap it in VectorNeuromodulation")
        gym.Wrapper.__init__(self, env)
        protocol = protocol_of(env)
        expected = protocol.t_max if t_max is None and protocol else t_max
        hookup = Hookup(agent, attributes, starts, custom_signals, td_error)
        Modulated.__init__(self, modulator, hookup, expected, info)
        gym.utils.RecordConstructorArgs.__init__(
            self,
            modulator=self.modulator.name
            if is_shipped(self.modulator)
            else self.modulator.to_dict(False),
            agent=DETACHED if any(part is not None for part in hookup) else None,
            t_max=t_max,
            info=info,
            _disable_deepcopy=True,
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        self._observation, info = self.env.reset(seed=seed, options=options)
        if self._drive is None:
            return self._observation, info
        if not self._frozen:
            self._drive.begin_episodes()
        return self._observation, self._shown(info) if self._in_info else info

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        drive = self._drive or self._attached
        observation, reward, terminated, truncated, info = self.env.step(action)
        if not self._frozen:
            if drive.custom_signals:
                step = Transition(
                    self._observation, action, reward, observation, terminated, truncated, info
                )
                for name, function in drive.custom_signals.items():
                    drive.supply(name, function(drive.agent, step))
            if drive.foresees:
                drive.agent.foresee(self._observation, action, reward, observation, terminated)
            td_error = drive.td_error_of and _one_number(drive.td_error_of(drive.agent))
            drive.write(drive.source.step(reward, terminated, truncated, td_error))
        self._observation = observation
        if self._in_info:
            info = self._shown(info)
        return observation, reward, terminated, truncated, info

    def _shown(self, info: dict[str, Any]) -> dict[str, Any]:
        return {**info, "modulation": self.modulation}


def _one_number(td_error: Any) -> float:
    try:
        return 0.0 if td_error is None else float(td_error)
    except (TypeError, ValueError, RuntimeError):
        raise TypeError(
            f"the agent's TD error must be one number, not {td_error!r}; from a batch, pick one "
            "with a function, as in td_error=lambda agent: agent.errors[0]"
        ) from None
