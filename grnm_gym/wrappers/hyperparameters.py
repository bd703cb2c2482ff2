"""What a modulator's outputs and signals mean to a neural learner, be it SB3's or one of ours."""

import math
import warnings
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, NamedTuple

from grnm_gym import checks
from grnm_gym.compiled.readings import INTERNAL, TUNABLE
from grnm_gym.grn.driver import Driver
from grnm_gym.grn.interface import BaseModulator
from grnm_gym.grn.signals import SIGNALS, needs_of
from grnm_gym.wrappers import rollout_signals, update_signals

# Those that can be driven, and the values that each may take. Relative outputs are held within.
LIMITS = {
    **dict.fromkeys(["learning_rate", "ent_coef", "clip_range"], (0.0, math.inf)),
    **dict.fromkeys(["gamma", "gae_lambda", "exploration_rate", "tau"], (0.0, 1.0)),
    "target_entropy": (-math.inf, math.inf),
}

# SB3's names for the parameters of our linear learners.
RENAMED = {"alpha": "learning_rate", "lam": "gae_lambda", "epsilon": "exploration_rate"}

# What only a network that steps once per update can drive; see `update_driver`.
_COUNTS = dict.fromkeys(["n_steps", "target_update_interval", "gradient_steps"], (1.0, math.inf))
DERIVED = {
    "gamma_horizon": "gamma",
    "gae_horizon": "gae_lambda",
    "added_ent_coef": "ent_coef",
    "return_spread": "reward_scale",
}
_EITHER_WAY = ("constant", "budget_used", *update_signals.UPDATE_RULES)


def setting_of(output: str) -> str:
    """SB3's name for the setting that an output moves."""
    return RENAMED.get(output) or DERIVED.get(output, output)


class Wire(NamedTuple):
    """From an output to a hyperparameter.

    Attributes:
        name: The hyperparameter.
        slot: The output's place among the modulator's.
        relative: Whether the output is a multiple of the learner's own value.
        complement: Whether it is instead a multiple of 1 - that value.
        output: The output's own name.
    """

    name: str
    slot: int
    relative: bool
    complement: bool
    output: str

    def value(self, output: float, own: float) -> float:
        """What the hyperparameter becomes."""
        if not self.relative:
            return output
        value, (low, high) = (
            1 - output * (1 - own) if self.complement else output * own,
            _COUNTS.get(self.name) or LIMITS[self.name],
        )
        # Past the budget a schedule may leave its range. A multiple never takes it further out.
        return min(max(high, own), max(min(low, own), value))

    def check_start(self, own: float) -> None:
        """Refuse a starting value from which no output could move it."""
        if self.relative and own == self.complement and self.output not in DERIVED:
            of = "1 minus the model's own" if self.complement else "the model's own"
            raise ValueError(
                f"{self.name} is driven as a multiple of {of}, which is 0; give the "
                "model another, or make the output absolute"
            )


class Wiring:
    """A modulator's outputs under SB3's names, and the user's choice among them.

    Args:
        modulator: What is to drive a learner.
        outputs: The only ones to apply.
        hold: Or those to leave out.
        custom: The user's own signals, each a function of the learner.

    Attributes:
        held: The settings in a `Fixed` or a `Decay` that are never driven, such as `n_steps`.
        per_update: Whether the network steps once per update, and not once per env step.
    """

    def __init__(
        self,
        modulator: BaseModulator,
        outputs: Iterable[str] | None = None,
        hold: Iterable[str] = (),
        custom: Mapping[str, Callable[[Any], float]] | None = None,
    ) -> None:
        self._modulator, last = modulator, modulator.at(checks.MAX_COUNT)
        self.held = {
            name: value
            for name, value in modulator.at(0).items()
            if name not in (*LIMITS, *TUNABLE) and value == last[name]
        }
        self.custom = dict(custom or {})
        self.per_update = bool(modulator.signals) and bool(
            set(modulator.signals) & (set(rollout_signals.SIGNALS) - self.custom.keys())
            or set(modulator.driven) & {*_COUNTS, *DERIVED}
        )
        _check_signals(modulator.signals, self.custom, self.per_update)
        known = [*LIMITS, *_COUNTS, *DERIVED] if self.per_update else LIMITS
        self._multiples = modulator.multiples(foreign=True)
        wires = [
            Wire(
                setting_of(
                    checks.one_of("hyperparameter", RENAMED.get(each.name, each.name), known)
                ),
                slot,
                each.name in self._multiples,
                each.curve == "complement",
                each.name,
            )
            for slot, each in enumerate(modulator.outputs)
            if each.name not in self.held
        ]
        checks.distinct("outputs", [*(wire.name for wire in wires), *self.held], checks.MAX_OUTPUTS)
        self._wires = {wire.name: wire for wire in wires}
        self._chosen = None if outputs is None else self._named(outputs)
        self._still = self._named(hold)
        if self._chosen is not None and self._still:
            raise ValueError("give either outputs or hold, not both")
        if self._chosen == []:
            raise ValueError("outputs is empty, so nothing would be driven")

    def _named(self, outputs: Iterable[str]) -> list[str]:
        names = [outputs] if isinstance(outputs, str) else list(outputs)
        return [checks.one_of("output", setting_of(name), self._wires) for name in names]

    def wires(self, learner: Any, has: Collection[str], strict: bool = False) -> dict[str, Wire]:
        """Those that drive a learner that `has` these hyperparameters, by name.

        An output that it lacks is an error if `strict` or if it was chosen, and else a warning.
        A network that steps once per update may have outputs for several algorithms.
        """
        wanted = self._chosen or [name for name, wire in self._wires.items() if not wire.complement]
        if not wanted and self._wires:
            raise ValueError(
                "these outputs are driven only if they are named, as in "
                f"outputs={list(self._wires)}"
            )
        if self.per_update and not self._chosen:
            wanted = [name for name in wanted if name in has] or wanted
        if self._still and not (wanted := [name for name in wanted if name not in self._still]):
            raise ValueError("hold names every output, so nothing would be driven")
        wires = {name: wire for name, wire in self._wires.items() if name in wanted and name in has}
        for name, wire in wires.items():
            output = self._modulator.outputs[wire.slot]
            limits = (LIMITS | _COUNTS).get(output.name if wire.output in DERIVED else name)
            for end in (output.low, output.high) if limits and not wire.relative else ():
                checks.real(f"the range of output {output.name!r}", end, *limits or ())
            if wire.complement and limits != (0, 1):
                raise ValueError(f"{name} may be above 1, so its output cannot be a complement")
        if lacking := " or ".join(name for name in wanted if name not in has):
            message = f"this {type(learner).__name__} has no {lacking} to drive, only "
            message += ", ".join(has)
            if strict or self._chosen or not wires:
                raise ValueError(message)
            warnings.warn(f"{message}; choose with outputs=[...] to silence this", stacklevel=3)
        return wires

    def check_held(self, learner: Any) -> None:
        """Raise unless the learner was built with the settings that cannot be driven."""
        for name, value in self.held.items():
            own = getattr(learner, name, None)
            if getattr(own, "frequency", own) != value:  # SB3 wraps `train_freq`
                raise ValueError(
                    f"{name} cannot be driven, so build the model with {name}={value}; "
                    "`**fixed.settings` gives a constructor all that a Fixed sets"
                )

    def driver(self, envs: int, t_max: float | None) -> Driver:
        """A new driver. Own values may follow schedules, so it gives bare multiples."""
        return Driver(self._modulator, dict.fromkeys(self._multiples), envs, t_max, foreign=True)


def _check_signals(signals: Collection[str], custom: Mapping[str, Any], per_update: bool) -> None:
    """Raise unless every signal is one that a neural learner has, or is among the `custom`."""
    provided = [name for name in SIGNALS if not needs_of([name]) & INTERNAL]
    provided += update_signals.SIGNALS
    if per_update:
        for name in set(signals) & set(provided) - set(_EITHER_WAY):
            raise ValueError(
                f"the signal {name!r} is read on every env step, but this network steps once per "
                f"update; it may read {', '.join((*_EITHER_WAY, *rollout_signals.SIGNALS))}"
            )
        provided = [*_EITHER_WAY, *(n for n in rollout_signals.SIGNALS if n not in custom)]
    for name, function in custom.items():
        if name in SIGNALS or name in provided:
            raise ValueError(f"{name!r} is a built-in signal; give yours another name")
        checks.one_of("signal", name, signals)
        if not callable(function):
            raise TypeError(f"the signal {name!r} must be a function of the model")
    for name in signals:
        if name in SIGNALS and name not in provided:
            raise ValueError(
                f"the signal {name!r} reads the weights, traces or visits of one of our linear "
                "agents, which an SB3 model lacks, as do our neural ones; "
                'use a modulator such as "sb3"'
            )
        if name not in provided and name not in custom:
            raise ValueError(
                f"the signal {name!r} is not built in ({', '.join(provided)}); supply it as "
                f"custom_signals={{{name!r}: function of the model}}"
            )
