"""What the single and the vector wrapper both offer."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

from grnm_gym import checks
from grnm_gym.grn.loading import ModulatorLike, resolve
from grnm_gym.wrappers.drive import Drive, Hookup, default_modulator

# Stands for the agent in an env's spec, which Gymnasium deep-copies and writes as JSON.
DETACHED = "detached"


class Modulated:
    """Holds a modulator's life, which outlasts every `reset`.

    Attributes:
        modulator: The modulator itself, whatever was given for it.
    """

    env: Any

    def __init__(
        self, modulator: ModulatorLike | None, hookup: Hookup, t_max: float | None, info: bool
    ) -> None:
        if modulator is None:
            modulator = default_modulator(hookup.agent, self.env)
        self.modulator, self._t_max = resolve(modulator), t_max
        self._in_info = checks.flag("info", info)
        self._frozen = False
        self._observation: Any = None
        detached = isinstance(hookup.agent, str) and hookup.agent == DETACHED
        self._drive = None if detached else Drive(self.modulator, hookup, t_max, self.env)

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
        self._drive = Drive(self.modulator, Hookup(agent, **hookup), self._t_max, self.env)

    def restart(self) -> None:
        """Begin a new life: clear the modulator, and put back the agent's starting parameters."""
        self._attached.restart()

    @contextlib.contextmanager
    def frozen(self) -> Iterator[None]:
        """Inside this block nothing advances and nothing is written, as a greedy test needs."""
        before, self._frozen = self._frozen, True
        try:
            yield
        finally:
            self._frozen = before

    def state_dict(self) -> dict[str, Any]:
        """The modulator's life so far, as plain JSON values. The agent and env are not in it."""
        return self._attached.state()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Go on from what `state_dict` gave, and write the outputs of that moment to the agent.

        Raises:
            ValueError: If it is damaged, or from another modulator. Nothing is changed.
        """
        self._attached.restore(state)

    @property
    def _attached(self) -> Drive:
        if self._drive is None:
            raise RuntimeError(
                "this env was made from a spec, which holds no agent; call its attach(agent) first"
            )
        return self._drive
