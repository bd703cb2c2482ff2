"""What the single and the vector wrapper both offer."""

import contextlib
import copy
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import vector, wrappers

from grnm_gym import checks
from grnm_gym.agents.linear.agent import LinearAgent
from grnm_gym.grn.loading import ModulatorLike, is_shipped, resolve
from grnm_gym.wrappers.attachment import (
    Attachment,
    CustomSignal,
    Env,
    Hookup,
    default_modulator,
)
from grnm_gym.wrappers.binding import Target

# Stands for the agent in an env's spec, which Gymnasium deep-copies and writes as JSON.
DETACHED = "detached"

_CHANGE_REWARDS = (
    gym.RewardWrapper,
    vector.VectorRewardWrapper,
    wrappers.NormalizeReward,
    wrappers.vector.NormalizeReward,
)
_CHANGE_OBSERVATIONS = (gym.ObservationWrapper, vector.VectorObservationWrapper)


class Modulated(gym.utils.RecordConstructorArgs):
    """Holds a modulator's life, which outlasts every `reset`.

    Attributes:
        modulator: The modulator itself, whatever was given for it.
    """

    env: Any
    _wrap: Callable[[Any], float | None]  # takes the env in, and returns the t_max that it knows

    def __init__(
        self,
        env: Env,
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
        known = self._wrap(env)
        self._t_max = known if t_max is None else t_max
        chosen = resolve(default_modulator(agent, env) if modulator is None else modulator)
        self.modulator = chosen
        self._in_info, self._frozen = checks.flag("info", info), False
        self._observation: Any = None
        hookup = Hookup(agent, attributes, starts, custom_signals, td_error)
        detached = isinstance(agent, str) and agent == DETACHED
        self._drive = None if detached else Attachment(self.modulator, hookup, self._t_max, env)
        super().__init__(
            modulator=chosen.name if is_shipped(chosen) else chosen.to_dict(provenance=False),
            agent=DETACHED if any(part is not None for part in hookup) else None,
            t_max=t_max,
            info=info,
            _disable_deepcopy=True,
        )

    @property
    def agent(self) -> Any:
        """The agent that is driven."""
        return self._attached.agent

    @property
    def driven(self) -> tuple[str, ...]:
        """The outputs that are written to the agent."""
        return tuple(self._attached.targets)

    @property
    def modulation(self) -> dict[str, float]:
        """Every output's value after the last step, on the agent's scale.

        Before a life's first step: its starting value, or else its value at half activity.
        """
        return dict(zip(self._attached.names, self._attached.values, strict=True))

    @property
    def signals(self) -> dict[str, float]:
        """The signals that the last step read."""
        return dict(self._attached.source.signals)

    def attach(self, agent: Any, **hookup: Any) -> None:
        """Begin a new life with another agent.

        Takes the constructor's `attributes`, `starts`, `custom_signals` and `td_error`.
        """
        for name in hookup:
            checks.one_of("argument", name, Hookup._fields)
        self._drive = Attachment(self.modulator, Hookup(agent, **hookup), self._t_max, self.env)

    def restart(self) -> None:
        """Begin a new life: clear the modulator, and put back the agent's starting parameters."""
        self._attached.restart()

    @contextlib.contextmanager
    def frozen(self) -> Iterator[None]:
        """Inside this block nothing advances and nothing is written, as a greedy test needs.

        One of our agents also goes without its exploration bonus.
        """
        before, self._frozen = self._frozen, True
        agent: Any = self._drive and self._drive.agent
        if bonus := isinstance(agent, LinearAgent) and agent.bonus:
            agent.bonus = 0.0
        try:
            yield
        finally:
            self._frozen = before
            if bonus:
                agent.bonus = bonus

    def state_dict(self) -> dict[str, Any]:
        """The modulator's life so far, as plain JSON values. The agent and env are not in it."""
        return self._attached.state()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Go on from what `state_dict` gave, and write the outputs of that moment to the agent.

        Raises:
            ValueError: If it is damaged, or from another modulator. Nothing is changed.
        """
        self._attached.restore(state)

    def _begin_episodes(self, which: Any = True) -> None:
        """Note a reset, and refuse it if it came through a wrapper that misleads the modulator."""
        if self._drive is None or self._frozen:
            return
        self._drive.begin_episodes(which)
        if self._drive.audited or not self.modulator.signals:
            return
        unseen = _CHANGE_REWARDS + (_CHANGE_OBSERVATIONS if self._drive.custom_signals else ())
        # Gymnasium tells no env what is wrapped around it, but a reset passes through it all.
        caller: Any = sys._getframe(1)
        while caller and caller.f_code.co_name == "reset":
            if isinstance(outer := caller.f_locals.get("self"), unseen):
                raise ValueError(
                    f"the modulator cannot see what {type(outer).__name__} changes for the agent; "
                    f"put that wrapper inside {type(self).__name__}"
                )
            caller = caller.f_back

    def _kept_observation(self) -> Any:
        """The last observation, safe from an env that writes the next one over it."""
        last = self._observation
        return last.copy() if isinstance(last, np.ndarray) else copy.deepcopy(last)

    @property
    def _attached(self) -> Attachment:
        if self._drive is None:
            raise RuntimeError(
                "this env was made from a spec, which holds no agent; call its attach(agent) first"
            )
        return self._drive
