"""The Gymnasium wrapper that sets an agent's parameters on every step."""

from typing import Any

import gymnasium as gym

from grnm_gym.agents.training import layers
from grnm_gym.envs.catalogue import protocol_of
from grnm_gym.wrappers.attachment import Transition
from grnm_gym.wrappers.counting import number_of
from grnm_gym.wrappers.modulated import Modulated


class Neuromodulation(Modulated, gym.Wrapper):
    """Steps a modulator once per `step`, and writes its outputs to the agent before it learns.

    The modulator's state belongs to the agent's life, so no `reset` clears it; `restart` does.
    A step that only resets the env, as under `Autoreset`, counts as a `reset`.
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

    def _wrap(self, env: gym.Env) -> float | None:
        if isinstance(env, gym.vector.VectorEnv):
            raise TypeError("this is a vector env; wrap it in VectorNeuromodulation")
        gym.Wrapper.__init__(self, env)
        resetters = (each for each in layers(env) if isinstance(each, gym.wrappers.Autoreset))
        self._resetter, self._ended = next(resetters, None), False
        self._state = -1  # a number for the last observation, where signals count them
        return getattr(protocol_of(env), "t_max", None)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        self._observation, info = self.env.reset(seed=seed, options=options)
        self._ended = False
        self._arrive(self._observation, info)
        self._begin_episodes()
        if self._drive and self._drive.counts and not self._frozen:
            self._drive.source.note_move(0, 0, self._state)  # so that `state_dict` holds it
        return self._observation, self._shown(info) if self._drive else info

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        drive = self._drive or self._attached
        before = self._kept_observation() if drive.custom_signals or drive.foresees else None
        resets = self._resetter and self._resetter.autoreset
        observation, reward, terminated, truncated, info = self.env.step(action)
        if resets is None:  # an env may follow Autoreset's convention by itself
            resets = self._ended and not (reward or terminated or truncated)
        self._observation, self._ended = observation, terminated or truncated
        state = self._state
        if state < 0 and drive.counts:  # a loaded life goes on in the middle of an episode
            state = drive.source.episodes["next_state"].item()
        if drive.counts or drive.masked:
            self._arrive(observation, info)
        if resets:
            self._begin_episodes()
        elif not self._frozen:
            if drive.custom_signals:
                step = Transition(before, action, reward, observation, terminated, truncated, info)
                for name, function in drive.custom_signals.items():
                    drive.source.supply(name, function(drive.agent, step))
            if drive.foresees:
                drive.agent.foresee(before, action, reward, observation, terminated)
            elif drive.audited:
                drive.agent.shown = (reward,)
            if drive.counts:
                drive.source.note_move(state, number_of(action), self._state)
            td_error = drive.td_error_of and _one_number(drive.td_error_of(drive.agent))
            drive.write(drive.source.step(reward, terminated, truncated, td_error))
        return observation, reward, terminated, truncated, self._shown(info)

    def _arrive(self, observation: Any, info: dict[str, Any]) -> None:
        if self._drive and self._drive.counts:
            self._state = number_of(observation)
        if self._drive and self._drive.masked and "action_mask" in info:
            self._drive.agent.allow(observation, info["action_mask"])

    def _shown(self, info: dict[str, Any]) -> dict[str, Any]:
        return {**info, "modulation": self.modulation} if self._in_info else info


def _one_number(td_error: Any) -> float:
    try:
        return 0.0 if td_error is None else float(td_error)
    except TypeError, ValueError, RuntimeError:
        raise TypeError(
            f"the agent's TD error must be one number, not {td_error!r}; from a batch, pick one "
            "with a function, as in td_error=lambda agent: agent.errors[0]"
        ) from None
