"""A task's rules, written once for the Gymnasium env, the vector env and the compiled loop."""

import copy
from collections.abc import Callable
from types import FunctionType
from typing import Any

import numpy as np
from gymnasium import spaces

from grnm_gym.compiled.jit import inlined, kernel
from grnm_gym.compiled.observed import as_observed
from grnm_gym.compiled.user_rules import checked_rules, source_of


class Dynamics:
    """Three functions that numba can compile, over a record that holds the task's state.

    They and their helpers may be plain functions or `numba.njit` ones. They are compiled and
    checked when a `CompiledEnv` is built from them.

    Args:
        start: `(state, world) -> None`. Puts the state at the start of an episode.
        step: `(state, action, world) -> (reward, terminated)`. Moves the state on.
        observe: `(state) -> observation`. A tuple or an array for a `Box`, an int for `Discrete`.

    `world` is the env's read-only table, such as a maze's cells. Random numbers come from
    `grnm_gym.compiled.streams`, as in `uniform(state, -1, 1)`.
    """

    def __init__(
        self, start: Callable[..., Any], step: Callable[..., Any], observe: Callable[..., Any]
    ) -> None:
        rules = {"start": start, "step": step, "observe": observe}
        for role, rule in rules.items():
            if not isinstance(source_of(rule), FunctionType):
                raise TypeError(f"{role} must be a plain or numba function, not {rule!r}")
        self.built_in = self.lasting = all(is_built_in(rule) for rule in rules.values())
        self.name = " ".join(f"{rule.__module__}.{rule.__qualname__}" for rule in rules.values())
        self.start, self.step, self.observe = start, step, observe

    def checked(
        self, states: np.ndarray, action: int | np.ndarray, space: spaces.Box | spaces.Discrete
    ) -> Dynamics:
        """A copy that is compiled for one env's state and spaces, and guards all that it returns.

        The guards are part of the rules, so the env, the vector env and compiled loops share them.
        """
        other = copy.copy(self)
        rules, other.name, other.lasting = checked_rules(
            (self.start, self.step, self.observe), states, action, space
        )
        other.start, other.step, other.observe = rules
        other.built_in = False
        return other

    def kernel(
        self, function: Callable[..., Any], *arguments: Any, variant: str = "", nogil: bool = False
    ) -> Callable[..., Any]:
        """Compile a function that closes over these rules, which must be an env's `dynamics`."""
        name = f"{self.name} {variant}"
        return kernel(function, *arguments, variant=name, cache=self.lasting, nogil=nogil)


def is_built_in(definition: Any) -> bool:
    """Whether a function or a class is this package's own."""
    return (definition.__module__ or "").startswith("grnm_gym.")


@inlined
def write_observation(observation: Any, seen: np.ndarray, row: Any) -> None:
    """Put `observe`'s result in one row of a batch of observations, given flat."""
    values = as_observed(observation)
    for axis in range(len(values)):
        seen[np.uint64(row * len(values) + axis)] = values[axis]
