"""A modulator joined to an agent: what the single and the vector wrapper share."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from grnm_gym import checks
from grnm_gym.agents.linear import LinearAgent
from grnm_gym.compiled.readings import NORMS, TD_ERROR, VISITS
from grnm_gym.grn.baselines import Decay, Fixed
from grnm_gym.grn.regulator import Regulator
from grnm_gym.grn.shelf import ModulatorLike, driven_by, resolve
from grnm_gym.grn.signals import SIGNALS, needs_of
from grnm_gym.wrappers import binding
from grnm_gym.wrappers.binding import Target


class Transition(NamedTuple):
    """One step of the env, as a custom signal sees it."""

    observation: Any
    action: Any
    reward: Any
    next_observation: Any
    terminated: Any
    truncated: Any
    info: dict[str, Any]


CustomSignal = Callable[[Any, Transition], float]


class Drive:
    """Checks that an agent can feed and follow a modulator, and writes the outputs to it.

    The arguments are those of `Neuromodulation`.
    """

    def __init__(
        self,
        modulator: ModulatorLike | None,
        agent: Any,
        attributes: Mapping[str, Target] | None,
        starts: Mapping[str, float] | None,
        custom_signals: Mapping[str, CustomSignal] | None,
        t_max: float | None,
        envs: int = 1,
    ) -> None:
        self.agent = agent
        self._ours = isinstance(agent, LinearAgent)
        default = "generic" if self._ours else "blackbox"
        self.modulator = resolve(default if modulator is None else modulator)
        self.names = driven_by(self.modulator)
        self.targets = binding.targets_for(agent, self.names, attributes, modulator is None)
        if self._ours and agent.alpha_bound and "alpha" in self.targets.values():
            raise ValueError("alpha cannot be driven on an agent with alpha_bound=True")
        self._writers = [
            (binding.writer(agent, target), self.names.index(name))
            for name, target in self.targets.items()
        ]
        self.starts = {
            name: binding.read(agent, target)
            for name, target in self.targets.items()
            if not callable(target)
        }
        for name, value in (starts or {}).items():
            self.starts[checks.one_of("driven output", name, self.targets)] = checks.real(
                name, value
            )
        self.custom_signals = dict(custom_signals or {})
        self.reads_td_error = False
        self.regulator = self._regulator(t_max, envs)

    def write(self, values: Sequence[float]) -> None:
        """Write outputs, given in the order of `names`, to the agent."""
        for write, index in self._writers:
            write(values[index])

    def restart(self) -> None:
        """Begin a new life, with the agent's parameters back at their starting values."""
        if self.regulator is not None:
            self.regulator.restart()
        for name, value in self.starts.items():
            binding.writer(self.agent, self.targets[name])(value)

    def _regulator(self, t_max: float | None, envs: int) -> Regulator | None:
        if isinstance(self.modulator, Fixed | Decay):
            return None
        self._check_signals(self.modulator.signals)
        scalings = {}
        for output in self.modulator.outputs:
            if output.name in self.targets and binding.needs_start(output, not self._ours):
                if output.name not in self.starts:
                    raise ValueError(
                        f"{output.name} is driven as a multiple of its starting value, which a "
                        f'setter does not tell; give it as starts={{"{output.name}": ...}}'
                    )
                scalings[output.name] = binding.scaling_from(output, self.starts[output.name])
        readings = self.agent.readings if self._ours else None
        return Regulator(self.modulator, envs, t_max, scalings, readings)

    def _check_signals(self, signals: Sequence[str]) -> None:
        for name in self.custom_signals:
            if name in SIGNALS:
                raise ValueError(f"{name!r} is a built-in signal; give yours another name")
        for name in signals:
            if name not in SIGNALS and name not in self.custom_signals:
                raise ValueError(
                    f"the signal {name!r} is not built in ({', '.join(SIGNALS)}); supply it as "
                    f"custom_signals={{{name!r}: function of (agent, transition)}}"
                )
        self.custom_signals = {k: v for k, v in self.custom_signals.items() if k in signals}
        if self._ours:
            return
        internal = [name for name in signals if needs_of([name]) & (NORMS | VISITS)]
        if internal:
            raise ValueError(
                f"the signals {', '.join(internal)} read the weights, traces or visits of one of "
                'our agents; pass one as agent=, or use a modulator such as "blackbox"'
            )
        surprised = [name for name in signals if needs_of([name]) & TD_ERROR]
        self.reads_td_error = bool(surprised)
        if surprised and not hasattr(self.agent, "td_error"):
            raise ValueError(
                f"the signals {', '.join(surprised)} need the agent's last TD error; keep it in "
                'an attribute td_error, or use a modulator such as "blackbox"'
            )
