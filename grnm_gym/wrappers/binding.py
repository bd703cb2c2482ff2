"""Which of an agent's attributes a modulator's outputs are written to, and on what scale."""

from __future__ import annotations

import difflib
import functools
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from grnm_gym import checks
from grnm_gym.grn.outputs import Output
from grnm_gym.grn.regulation import Scaling, scaling_of

# An attribute's name, with dots for nested ones, or a function that takes the new value.
Target = str | Callable[[float], Any]

# Someone else's learning rate has a scale of its own. α = 0.5 stands for its starting value.
NEUTRAL_ALPHA = 0.5
SLOWEST_MULTIPLE = 0.02


def targets_for(
    agent: Any, names: Sequence[str], attributes: Mapping[str, Target] | None, lenient: bool
) -> dict[str, Target]:
    """Where each driven output goes. Without `attributes`, to the attribute of its own name.

    `lenient` passes over outputs that the agent lacks, as long as it has one.
    """
    if attributes is None:
        present = [name for name in names if hasattr(agent, name)]
        if agent is not None and len(present) < (min(1, len(names)) if lenient else len(names)):
            missing = [name for name in names if name not in present]
            raise AttributeError(
                f"{type(agent).__name__} has no attribute {', '.join(missing)}; say what to "
                f'drive, as in attributes={{"{names[0]}": "its_name_on_your_agent"}}'
            )
        return {name: name for name in present}
    if not attributes:
        raise ValueError("attributes is empty, so nothing would be driven")
    for name, target in attributes.items():
        checks.one_of("output", name, names)
        if not callable(target):
            checks.real(f"the agent's {target}", read(agent, target))
    return dict(attributes)


def read(agent: Any, path: str) -> Any:
    """An attribute's value, or an error that suggests the nearest name."""
    if not isinstance(path, str):
        raise TypeError(f"attributes must name an attribute or give a setter, not {path!r}")
    value = agent
    for name in path.split("."):
        if not hasattr(value, name):
            nearest = difflib.get_close_matches(name, dir(value), n=1)
            hint = f"; did you mean {nearest[0]!r}?" if nearest else ""
            raise AttributeError(f"{type(value).__name__} has no attribute {name!r}{hint}")
        value = getattr(value, name)
    return value


def writer(agent: Any, target: Target) -> Callable[[float], Any]:
    """A function that writes a value to the target."""
    if callable(target):
        return target
    if "." in target:
        return functools.partial(_write_nested, agent, *target.rsplit(".", 1))
    return functools.partial(setattr, agent, target)


def needs_start(output: Output, foreign: bool) -> bool:
    """Whether an output is written as a multiple of its starting value."""
    return output.relative or (
        foreign and (output.name, output.low, output.high) == ("alpha", 0, 1)
    )


def scaling_from(output: Output, start: float) -> Scaling:
    """The scaling of an output for which `needs_start` holds."""
    if start == 0:
        raise ValueError(f"{output.name} is driven as a multiple of its starting value, which is 0")
    if output.relative:
        return scaling_of(output, start)
    multiples = Output("alpha", SLOWEST_MULTIPLE, 1 / NEUTRAL_ALPHA, relative=True)
    return scaling_of(multiples, start)._replace(factor=start / NEUTRAL_ALPHA)


def _write_nested(agent: Any, owner: str, name: str, value: float) -> None:
    setattr(operator.attrgetter(owner)(agent), name, value)
