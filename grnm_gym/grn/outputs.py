"""Outputs: how a network's activity, x in [0, 1], becomes a parameter's value."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from grnm_gym import checks
from grnm_gym.compiled.readings import LEVERS, PARAMETERS

# The coefficients of x, x² and x³. The cubic and quadratic spend most of x near `low`, and the
# flipped ones, 1 - (1 - x)ⁿ, near `high`.
CURVES = {
    "linear": (1, 0, 0),
    "log": (1, 0, 0),
    "quadratic": (0, 1, 0),
    "cubic": (0, 0, 1),
    "flipped_quadratic": (2, -1, 0),
    "flipped_cubic": (3, -3, 1),
    "switch": (1, 0, 0),
    "log_switch": (1, 0, 0),
    "complement": (1, 0, 0),
}
# A switch first turns x into x⁸ / (x⁸ + (1 - x)⁸), as cooperative binding does. That overshoots
# each end by this share of the range and is clipped, so that the ends can be reached.
SWITCH_POWER, SWITCH_MARGIN = 8, 0.005
_LARGEST = 1e100


@dataclass(frozen=True)
class Output:
    """One parameter that a modulator drives.

    Args:
        name: The parameter. Our agents have "alpha", "gamma", "lam" and "epsilon".
        low: Its value when the output protein is silent.
        high: Its value when that protein far outweighs the normaliser.
        curve: How it goes from one to the other: "linear", "log", "quadratic", "cubic",
            "flipped_quadratic", "flipped_cubic", "switch" or "log_switch". With "complement", `low`
            and `high` are multiples of 1 - the starting value, as suits γ and λ. Such an output is
            driven only if it is named.
        relative: `low` and `high` are multiples of the parameter's starting value.
    """

    name: str
    low: float = 0.0
    high: float = 1.0
    curve: str = "linear"
    relative: bool = False

    def __post_init__(self) -> None:
        if not (isinstance(self.name, str) and self.name):
            raise ValueError(f"an output's name must be text, not {self.name!r}")
        checks.label("an output's name", self.name)
        checks.one_of("curve", self.curve, CURVES)
        object.__setattr__(self, "relative", checks.flag("relative", self.relative))
        if self.curve == "complement" and not self.relative:
            raise ValueError(f"output {self.name!r} is a complement, so it needs relative=True")
        unit = self.name in PARAMETERS and not self.relative
        least = 0.0 if self.name in PARAMETERS or self.relative else -_LARGEST
        for end in ("low", "high"):
            value = checks.real(
                f"{end} of output {self.name!r}", getattr(self, end), least, 1 if unit else _LARGEST
            )
            object.__setattr__(self, end, value)
        if self.low > self.high:
            raise ValueError(f"output {self.name!r} has low {self.low:g} above high {self.high:g}")
        if self.logarithmic and self.low <= 0:
            raise ValueError(f"output {self.name!r} has a log curve, so low must be above 0")

    @property
    def logarithmic(self) -> bool:
        """Whether the curve gives the value's logarithm."""
        return self.curve in ("log", "log_switch")

    @property
    def steep(self) -> bool:
        """Whether the curve is a switch."""
        return self.curve in ("switch", "log_switch")

    def polynomial(self) -> tuple[float, ...]:
        """The coefficients of 1, x, x² and x³ that give the value, or its logarithm."""
        low, high = map(math.log if self.logarithmic else float, (self.low, self.high))
        if self.steep:
            low, high = low - SWITCH_MARGIN * (high - low), high + SWITCH_MARGIN * (high - low)
        return (low, *((high - low) * term for term in CURVES[self.curve]))

    def at(self, x: float) -> float:
        """The value at an activity of x."""
        if self.steep:
            x = x**SWITCH_POWER / (x**SWITCH_POWER + (1 - x) ** SWITCH_POWER)
        value = sum(term * x**power for power, term in enumerate(self.polynomial()))
        value = math.exp(value) if self.logarithmic else value
        return min(max(value, self.low), self.high) if self.steep else value


PAPER_OUTPUTS = (Output("alpha"), Output("gamma"), Output("lam"))
DEFAULT_OUTPUTS = (
    Output("alpha"),
    Output("gamma", curve="flipped_cubic"),
    Output("lam", curve="flipped_quadratic"),
    Output("epsilon", high=0.5, curve="cubic"),
)
# For networks of receptors, in which x rises ever more slowly with a signal. α never reaches 0,
# so that no task can stop learning for good.
RECEPTOR_OUTPUTS = (
    Output("alpha", 0.02, 1.0, "flipped_quadratic"),
    Output("gamma", 0.5, 1.0, "flipped_cubic"),
    Output("lam", 0.0, 1.0, "flipped_cubic"),
    Output("epsilon", 0.0, 1.0, "quadratic"),
)
# Each follows a logistic curve in its protein's level, and can reach both ends.
SWITCH_OUTPUTS = (
    Output("alpha", low=0.02, curve="switch"),
    Output("gamma", curve="switch"),
    Output("lam", curve="switch"),
    Output("epsilon", curve="switch"),
)
LEVER_OUTPUTS = tuple(Output(name, curve="switch") for name in LEVERS)
OUTPUT_SETS = {"paper": PAPER_OUTPUTS, "default": DEFAULT_OUTPUTS, "receptor": RECEPTOR_OUTPUTS}


def as_outputs(outputs: str | Output | Iterable[Output | str]) -> tuple[Output, ...]:
    """Read a set's name, or a list of outputs in which a name stands for its default range."""
    if isinstance(outputs, str):
        return OUTPUT_SETS[checks.one_of("set of outputs", outputs, OUTPUT_SETS)]
    defaults = {output.name: output for output in (*DEFAULT_OUTPUTS, *LEVER_OUTPUTS)}
    chosen = tuple(
        each if isinstance(each, Output) else defaults[checks.one_of("output", each, defaults)]
        for each in ([outputs] if isinstance(outputs, Output) else outputs)
    )
    checks.distinct("outputs", [output.name for output in chosen], checks.MAX_OUTPUTS)
    return chosen
