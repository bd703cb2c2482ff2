"""A modulator joined to an agent."""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import gymnasium as gym
import msgspec
from gymnasium.vector import VectorEnv

from grnm_gym import checks, files
from grnm_gym.agents.linear.agent import LinearAgent
from grnm_gym.agents.linear.observations import axes_of
from grnm_gym.agents.neural.agent import NeuralAgent
from grnm_gym.compiled.readings import FORESIGHT, INTERNAL, LEVERS, MOVES, TD_ERROR, TUNABLE
from grnm_gym.grn.driver import Driver
from grnm_gym.grn.interface import BaseModulator
from grnm_gym.grn.loading import is_shipped, shipped_name_of
from grnm_gym.grn.response import assumed_starts
from grnm_gym.grn.signals import SIGNALS, needs_of
from grnm_gym.wrappers import binding
from grnm_gym.wrappers.binding import Target
from grnm_gym.wrappers.counting import is_countable

FORMAT, VERSION = "modulation-state", 1
_DO_WITHOUT = 'use the modulator "blackbox", or evolve one with signals="stream"'


class Transition(NamedTuple):
    """One step of the env, as a custom signal sees it. From a vector env, each is a batch."""

    observation: Any
    action: Any
    reward: Any
    next_observation: Any
    terminated: Any
    truncated: Any
    info: dict[str, Any]


CustomSignal = Callable[[Any, Transition], Any]
Env = gym.Env | VectorEnv


class Hookup(NamedTuple):
    """An agent, and how it is read and written. The fields are arguments of `Neuromodulation`."""

    agent: Any = None
    attributes: Mapping[str, Target] | None = None
    starts: Mapping[str, float] | None = None
    custom_signals: Mapping[str, CustomSignal] | None = None
    td_error: str | Callable[[Any], Any] | None = None


class _State(msgspec.Struct, forbid_unknown_fields=True):
    modulator: dict[str, Any]
    envs: int
    starts: dict[str, float]
    values: dict[str, float]
    memory: dict[str, Any]


class Attachment:
    """Checks that an agent can feed and follow a modulator, and writes the outputs to it.

    Attributes:
        source: What to step for the outputs.
        names: The outputs' names.
        values: The outputs as last written, in that order.
        targets: Where those that are driven go.
        starts: The starting values of those whose are known.
        foresees: Whether the agent must be shown each step before the signals are read.
        audited: Whether the agent itself checks that it learns from the step that was read.
        masked: Whether the agent is to be told of action masks.
        counts: Whether signals count this env's states and actions.
        td_error_of: Reads the agent's TD error, if the signals need that done.
    """

    def __init__(
        self, modulator: BaseModulator, hookup: Hookup, t_max: float | None, env: Env
    ) -> None:
        if isinstance(hookup.agent, NeuralAgent):
            raise TypeError(
                f"{hookup.agent.algorithm} owns its loop, so leave the env unwrapped and use "
                'grnm.NeuralModulation(agent, "sb3").live(steps=...), or grnm.evaluate'
            )
        envs = env.num_envs if isinstance(env, VectorEnv) else None
        self.modulator, self.agent, self._t_max = modulator, hookup.agent, t_max
        self._ours, self._envs = isinstance(self.agent, LinearAgent), envs or 1
        self.names = modulator.driven
        self.targets = self._targets(hookup.attributes)
        signals = modulator.signals
        self.custom_signals = _checked_signals(signals, hookup.custom_signals or {}, self._ours)
        ahead = [name for name in signals if needs_of([name]) & FORESIGHT]
        self.foresees = bool(ahead)
        if ahead and (obstacle := _obstacle_to_foresight(self.agent, env)):
            raise ValueError(
                f"the signals {', '.join(ahead)} show the agent each observation, but {obstacle}; "
                f"or {_DO_WITHOUT}"
            )
        # One of our agents shares its readings with the modulator, unless envs must be told apart.
        self.audited = self._ours and envs is None and bool(signals)
        self.masked = self._ours and envs is None and self.agent.action_masks
        self.counts = bool(needs_of(signals) & MOVES) and envs is None and is_countable(env)
        shared = self.audited and hookup.td_error is None
        self.td_error_of = None if shared else self._td_error_reader(signals, hookup.td_error)

        paths = {name: path for name, path in self.targets.items() if isinstance(path, str)}
        self._all_notes = binding.notes_on(self.agent) if paths else {}
        self._notes = {
            name: binding.note_for(self.agent, self._all_notes, path)
            for name, path in paths.items()
        }
        self._writers = {
            name: (binding.writer(self.agent, target), self._notes.get(name, [0.0, 0.0]), index)
            for index, name in enumerate(self.names)
            if (target := self.targets.get(name)) is not None
        }
        starts = {name: note[0] for name, note in self._notes.items()}
        if not isinstance(hookup.starts, Mapping | None):
            raise TypeError(f'starts must be a dict like {{"alpha": 0.1}}, not {hookup.starts!r}')
        for name, value in (hookup.starts or {}).items():
            checks.one_of("driven output", name, self.targets)
            starts[name] = checks.real(f"the starting value of {name}", value)
        self._adopt(starts, self._new_source(starts))
        self.values = self._first_values()

    def write(self, values: list[float]) -> None:
        """Write outputs, given in the order of `names`, to the agent."""
        self.values = values
        for write, note, index in self._writers.values():
            note[1] = value = values[index]
            write(value)

    def begin_episodes(self, which: Any = True) -> None:
        """Note a reset of these envs. Parameters that are set by episode are written now."""
        self.source.end_episodes(which)
        if not self.modulator.signals:
            self.write(list(self.source.values.values()))

    def restart(self) -> None:
        """Begin a new life, with the agent's parameters back at their starting values."""
        self.source.restart()
        self.values = self._first_values()
        for name, value in self.starts.items():
            write, note, _ = self._writers[name]
            note[1] = value
            write(value)

    def state(self) -> dict[str, Any]:
        """All that this life has accumulated, as JSON values."""
        values = dict(zip(self.names, self.values, strict=True))
        body = _State(
            self.modulator.to_dict(provenance=False),
            self._envs,
            self.starts,
            values,
            self.source.state(),
        )
        return files.as_json(files.as_document(FORMAT, VERSION, body))

    def restore(self, document: Any) -> None:
        """Go back to what `state` gave. If that does not fit, raise and change nothing."""
        try:
            state = files.parse_document(document, FORMAT, VERSION, _State)
            if state.modulator != self.modulator.to_dict(provenance=False):
                its = shipped_name_of(state.modulator)
                raise ValueError("it was saved with another modulator" + f", {its!r}" * bool(its))
            if state.envs != self._envs:
                raise ValueError(f"it is for {state.envs} envs, not {self._envs}")
            if (state.starts.keys(), state.values.keys()) != (self.starts.keys(), {*self.names}):
                raise ValueError(f"it drove {list(state.starts)}, not {list(self.starts)}")
            starts = {name: self._writable(name, value) for name, value in state.starts.items()}
            values = [self._writable(name, state.values[name]) for name in self.names]
            source = self._new_source(starts)
            source.restore(state.memory)
        except (ValueError, TypeError) as error:
            raise ValueError(f"this modulation state cannot be restored: {error}") from None
        self._adopt(starts, source)
        self.write(values)

    def _writable(self, name: str, value: float) -> float:
        bounded = self._ours and self.targets.get(name) in TUNABLE
        return checks.real(name, value, 0, 1) if bounded else checks.real(name, value)

    def _adopt(self, starts: dict[str, float], source: Driver) -> None:
        self.starts, self.source = starts, source
        for name, note in self._notes.items():
            note[0] = starts[name]

    def _targets(self, attributes: Mapping[str, Target] | None) -> dict[str, Target]:
        agent, names = self.agent, self.names
        if attributes is None:
            if agent is None or not names:
                return {}
            # A shipped modulator is made for any agent, and so offers more than some can take.
            unasked, lenient = self.modulator.driven_unasked, is_shipped(self.modulator)
            attributes = binding.own_names(agent, unasked, lenient)
        # A baseline may leave alone some of what a modulator would drive.
        baseline = not self.modulator.signals
        binding.check_targets(agent, attributes, TUNABLE if baseline else names)
        targets = {name: target for name, target in attributes.items() if name in names}
        if names and not targets:
            raise ValueError(f"attributes names none of {', '.join(names)}, so nothing is driven")
        if self._ours and agent.alpha_bound and {"alpha", "averaging"} & {*targets.values()}:
            raise ValueError("alpha cannot be driven on an agent with alpha_bound=True")
        for output in self.modulator.outputs:
            if self._ours and targets.get(output.name) in LEVERS and not output.relative:
                for end in (output.low, output.high):
                    checks.real(f"the range of output {output.name!r}", end, 0, 1)
        return targets

    def _new_source(self, starts: Mapping[str, float]) -> Driver:
        for name in self.modulator.multiples(foreign=not self._ours):
            assumed = name == "epsilon" and assumed_starts(self.modulator)  # ε has one scale
            if name in self.targets and name not in starts and not assumed:
                raise ValueError(
                    f"{name} is driven as a multiple of its starting value, which a "
                    f'setter does not tell; give it as starts={{"{name}": ...}}'
                )
        readings = self.agent.readings if self._ours else None
        return Driver(self.modulator, starts, self._envs, self._t_max, readings, not self._ours)

    def _first_values(self) -> list[float]:
        known = {**assumed_starts(self.modulator), **self.starts, **self.modulator.at(0)}
        return [known.get(output.name, output.at(0.5)) for output in self.modulator.outputs]

    def _td_error_reader(
        self, signals: Sequence[str], td_error: str | Callable[[Any], Any] | None
    ) -> Callable[[Any], Any] | None:
        readers = [name for name in signals if needs_of([name]) & TD_ERROR]
        if td_error is None and readers and not hasattr(self.agent, "td_error"):
            raise ValueError(
                f"the signals {', '.join(readers)} need the agent's last TD error; say where it "
                f'is, as in td_error="last_delta", or {_DO_WITHOUT}'
            )
        if td_error is not None and not callable(td_error):
            binding.read(self.agent, td_error)
        if not readers:
            return None
        return td_error if callable(td_error) else binding.reader(td_error or "td_error")


def default_modulator(agent: Any, env: Env) -> str:
    """The name of the richest shipped modulator that this agent can feed."""
    return "blackbox" if _obstacle_to_foresight(agent, env) else "generic"


def _obstacle_to_foresight(agent: Any, env: Env) -> str | None:
    """Why the env's observations cannot be shown to the agent, and what to do; None if they can."""
    if not isinstance(agent, LinearAgent):
        return "it is not one of ours"
    if isinstance(env, VectorEnv):
        return "it follows one env at a time; use Neuromodulation on a single env"
    its, given = agent.observation_space, env.observation_space
    with contextlib.suppress(TypeError, ValueError):  # a space that no agent of ours can read
        if its == given or (type(its) is type(given) and axes_of(its) == axes_of(given)):
            return None
    return (
        f"it expects {its}, not {given}; "
        "put Neuromodulation outside the wrappers that change observations"
    )


def _checked_signals(
    signals: Sequence[str], custom: Mapping[str, CustomSignal], ours: bool
) -> dict[str, CustomSignal]:
    if not (isinstance(custom, Mapping) and all(map(callable, custom.values()))):
        raise TypeError(
            f"custom_signals must map names to functions of (agent, transition), not {custom!r}"
        )
    for name in custom:
        if name in SIGNALS:
            raise ValueError(f"{name!r} is a built-in signal; give yours another name")
    for name in signals:
        if name not in SIGNALS and name not in custom:
            raise ValueError(
                f"the signal {name!r} is not built in ({', '.join(SIGNALS)}); supply it as "
                f"custom_signals={{{name!r}: function of (agent, transition)}}"
            )
    for name in custom:
        if name not in signals:
            raise ValueError(
                f"the custom signal {name!r} has no effect: a modulator reads only the signals "
                f"that it was made with, and this one's are {list(signals)}"
            )
    internal = [name for name in signals if needs_of([name]) & INTERNAL]
    if internal and not ours:
        raise ValueError(
            f"the signals {', '.join(internal)} read the values, traces or visits of one of "
            f"our agents; pass one as agent=, or {_DO_WITHOUT}"
        )
    return dict(custom)
