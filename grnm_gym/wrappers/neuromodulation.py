"""The Gymnasium wrapper that sets an agent's parameters on every step."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

import gymnasium as gym

from grnm_gym.envs.catalogue import protocol_of
from grnm_gym.grn.baselines import Decay, Fixed
from grnm_gym.grn.modulator import Modulator
from grnm_gym.grn.shelf import ModulatorLike
from grnm_gym.wrappers.binding import Target
from grnm_gym.wrappers.drive import CustomSignal, Drive, Transition


class Neuromodulation(gym.Wrapper, gym.utils.RecordConstructorArgs):
    """Steps a modulator once per `step`, and writes its outputs to the agent before it learns.

    The modulator's state belongs to the agent's life, so no `reset` clears it; `restart` does.

    Args:
        env: Any Gymnasium env.
        modulator: A shipped name, a `.json` path, a `Modulator` or a `Fixed`. By default
            "generic" for our agents and "blackbox" for others.
        agent: Any object. Without one, read the outputs from `modulation`.
        attributes: For each output to drive, the agent's attribute or a setter function. By
            default each output goes to the attribute of its own name.
        starts: Starting values, by output, for setters of outputs that are multiples.
        custom_signals: For each signal that is not built in, `(agent, transition) -> [0, 1]`.
        t_max: The expected length of an episode, for the signal "episode_time". Built-in envs
            know theirs.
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
        t_max: float | None = None,
    ) -> None:
        protocol = protocol_of(env)
        expected = protocol.t_max if t_max is None and protocol else t_max
        self._drive = Drive(modulator, agent, attributes, starts, custom_signals, expected)
        self.modulator, self.agent = self._drive.modulator, agent
        gym.utils.RecordConstructorArgs.__init__(
            self,
            modulator=modulator.to_dict() if isinstance(modulator, Modulator) else modulator,
            agent=agent,
            attributes=attributes,
            starts=starts,
            custom_signals=custom_signals,
            t_max=t_max,
            _disable_deepcopy=True,
        )
        gym.Wrapper.__init__(self, env)
        self._frozen = False
        self._observation: Any = None
        self._values: list[float] = []
        self._episodes, self._stepped = 0, False

    @property
    def modulation(self) -> dict[str, float]:
        """The outputs of the last step, as written to the agent. Empty before the first."""
        return dict(zip(self._drive.names, self._values, strict=False))

    @property
    def signals(self) -> dict[str, float]:
        """The signals that the last step read."""
        return {} if self._drive.regulator is None else self._drive.regulator.signals

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        self._observation, info = self.env.reset(seed=seed, options=options)
        if not self._frozen:
            self._episodes += self._stepped
            self._stepped = False
            if isinstance(self.modulator, Fixed | Decay):
                self._values = list(self.modulator.at(self._episodes).values())
                self._drive.write(self._values)
            elif self._drive.regulator is not None:
                self._drive.regulator.end_episodes()
        return self._observation, info

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        outcome = observation, reward, terminated, truncated, info = self.env.step(action)
        if self._frozen:
            return outcome
        drive, regulator = self._drive, self._drive.regulator
        if regulator is not None:
            if drive.custom_signals:
                step = Transition(
                    self._observation, action, reward, observation, terminated, truncated, info
                )
                for name, function in drive.custom_signals.items():
                    regulator.supply(name, function(self.agent, step))
            td_error = self.agent.td_error if drive.reads_td_error else None
            self._values = regulator.step(reward, terminated, truncated, td_error)
        drive.write(self._values)
        self._observation, self._stepped = observation, True
        return outcome

    def restart(self) -> None:
        """Begin a new life: clear the modulator, and put back the agent's starting parameters."""
        self._drive.restart()
        self._values, self._episodes, self._stepped = [], 0, False

    @contextlib.contextmanager
    def frozen(self) -> Iterator[None]:
        """Inside this block nothing advances and nothing is written, as a greedy test needs."""
        before, self._frozen = self._frozen, True
        try:
            yield
        finally:
            self._frozen = before
