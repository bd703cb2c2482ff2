"""Which of an agent's attributes a modulator's outputs are written to, and on what scale."""

import difflib
import functools
import math
import warnings
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from grnm_gym import checks

# An attribute's name, or a function that takes the new value. Dots in a name lead through
# attributes, keys and positions, as in "optimizer.param_groups.0.lr".
Target = str | Callable[[float], Any]

NOTES = "_grnm_starts"


def own_names(agent: Any, names: Sequence[str], lenient: bool) -> dict[str, Target]:
    """Send each output to the attribute of its own name.

    `lenient` passes over outputs that the agent lacks, as long as it has one.
    """
    missing = [name for name in names if name not in _names_in(agent, name)]
    if missing:
        example = f'attributes={{"{missing[0]}": "its_name_on_your_agent"}}'
        lack = f"{type(agent).__name__} has no attribute {', '.join(missing)}"
        if not lenient or len(missing) == len(names):
            raise checks.AgentAttributeError(f"{lack}; say what to drive, as in {example}")
        if "alpha" in missing:
            message = f"{lack}, so its learning rate is not driven; say what is, with attributes="
            warnings.warn(message, stacklevel=2)
    return {name: name for name in names if name not in missing}


def check_targets(agent: Any, attributes: Any, names: Sequence[str]) -> None:
    """Raise unless each key is an output, and each target a setter or a number of the agent's."""
    if not isinstance(attributes, Mapping):
        raise TypeError(f'attributes must be a dict such as {{"alpha": "lr"}}, not {attributes!r}')
    if not attributes:
        raise ValueError("attributes is empty, so nothing would be driven")
    for name, target in attributes.items():
        checks.one_of("output", name, names)
        if callable(target):
            continue
        value = read(agent, target)
        if isinstance(value, bool) or not isinstance(value, int | float | np.number):
            raise TypeError(
                f"the agent's {target} is {value!r}, not a number; "
                f'give a setter instead, as in attributes={{"{name}": function}}'
            )
        if list(attributes.values()).count(target) > 1:
            raise ValueError(f"two outputs would both be written to {target!r}")
        write: Any = writer(agent, target)
        try:
            write(value)
        except (AttributeError, TypeError) as error:
            raise checks.AgentAttributeError(
                f"the agent's {target} cannot be set: {error}"
            ) from None


def read(agent: Any, path: str) -> Any:
    """An attribute's value, or an error that suggests the nearest name."""
    if not isinstance(path, str):
        raise TypeError(f"expected an attribute's name or a function, not {path!r}")
    if agent is None:
        raise ValueError(f"{path!r} names an attribute, but there is no agent=")
    value = agent
    for name in path.split("."):
        if name not in (known := _names_in(value, name)):
            nearest = difflib.get_close_matches(name, known, n=1)
            hint = f"; did you mean {nearest[0]!r}?" if nearest else ""
            lack = f"{type(value).__name__} has no attribute {name!r}"
            raise checks.AgentAttributeError(lack + hint)
        value = _get(value, name)
    return value


def reader(path: str) -> Callable[[Any], Any]:
    """A function that takes the agent and returns an attribute that `read` has found."""
    return functools.partial(functools.reduce, _get, path.split("."))


def writer(agent: Any, target: Target) -> Callable[[float], Any]:
    """A function that writes a value to the target."""
    if callable(target):
        return target
    if "." in target or _has_items(agent, target):
        *owners, name = target.split(".")
        return functools.partial(_set, agent, owners, name)
    return functools.partial(setattr, agent, target)


class _Notes(dict[str, list[float]]):
    """Unlike a plain dict, this can be referred to weakly."""


# For agents without a `__dict__`. An entry lasts as long as a wrapper holds it, and the agent too.
_notes_by_id: weakref.WeakValueDictionary[int, _Notes] = weakref.WeakValueDictionary()


def notes_on(agent: Any) -> dict[str, list[float]]:
    """For each attribute that has been driven, `[its starting value, the last value written]`.

    They are plain data on the agent, so that they go wherever a copy or a pickle of it goes.
    """
    if isinstance(getattr(agent, "__dict__", None), dict):
        return vars(agent).setdefault(NOTES, {})
    return _notes_by_id.setdefault(id(agent), _Notes())


def note_for(agent: Any, notes: dict[str, list[float]], path: str) -> list[float]:
    """An attribute's note. What an earlier wrapper wrote is no starting value; all else is."""
    value = checks.real(f"the agent's {path}", read(agent, path))
    note = notes.setdefault(path, [value, value])
    if not math.isclose(value, note[1], rel_tol=1e-6):  # the agent may keep it as a float32
        note[:] = value, value
    return note


def _has_items(owner: Any, name: str) -> bool:
    return isinstance(owner, Mapping) or (isinstance(owner, list | tuple) and name.isdecimal())


def _names_in(owner: Any, wanted: str) -> list[str]:
    if _has_items(owner, wanted):
        return list(map(str, owner if isinstance(owner, Mapping) else range(len(owner))))
    return [wanted] if hasattr(owner, wanted) else dir(owner)


def _key(owner: Any, name: str) -> str | int:
    return name if isinstance(owner, Mapping) and name in owner else int(name)


def _get(owner: Any, name: str) -> Any:
    return owner[_key(owner, name)] if _has_items(owner, name) else getattr(owner, name)


def _set(agent: Any, owners: list[str], name: str, value: float) -> None:
    # Looked up on every write, since torch replaces an optimizer's groups when it loads a state.
    owner = functools.reduce(_get, owners, agent)
    if _has_items(owner, name):
        owner[_key(owner, name)] = value
    else:
        setattr(owner, name, value)
