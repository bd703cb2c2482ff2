"""Telling that someone else's agent has diverged. Ours raise `DivergenceError`; theirs may not."""

import contextlib
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from grnm_gym import checks
from grnm_gym.agents.linear.agent import LinearAgent

OVERFLOWS = (FloatingPointError, OverflowError)  # `DivergenceError` is among the first
_NUMBER = (float, np.floating)


@contextlib.contextmanager
def watching(agent: Any) -> Iterator[None]:
    """Raise `DivergenceError` if the agent comes to hold NaN, however the block ends.

    Such an agent may carry on with arbitrary actions, or fail with any error at all.
    """
    unset = _holding_nan(agent)  # such as a buffer that has not been filled
    try:
        yield
    except Exception:
        _check(agent, unset)
        raise
    _check(agent, unset)


def _check(agent: Any, unset: set[str]) -> None:
    if spoilt := _holding_nan(agent) - unset:
        raise checks.DivergenceError(f"the agent has diverged: NaN in {', '.join(sorted(spoilt))}")


def _holding_nan(agent: Any) -> set[str]:
    """The attributes that hold NaN. Plain numbers and lists may be logs, and do not count."""
    if isinstance(agent, LinearAgent):
        return set()
    return {
        name
        for name, value in {"self": agent, **getattr(agent, "__dict__", {})}.items()
        if (name == "td_error" or not isinstance(value, _NUMBER)) and _has_nan(value)
    }


def _has_nan(value: Any, depth: int = 2) -> bool:
    if isinstance(value, _NUMBER):
        return math.isnan(value)
    if isinstance(value, np.ndarray):
        return value.dtype.kind == "f" and bool(np.isnan(value).any())
    if isinstance(value, dict):
        return depth > 0 and any(_has_nan(entry, depth - 1) for entry in value.values())
    if hasattr(type(value), "named_parameters"):  # a torch module
        return any(map(_has_nan, value.parameters()))
    return hasattr(type(value), "isnan") and bool(value.isnan().any())  # a torch tensor
