"""Checks on arguments, made before they reach compiled code, and the limits that they enforce."""

import difflib
import math
import unicodedata
from collections.abc import Iterable
from numbers import Integral, Real

MAX_PROTEINS = 512
MAX_SIGNALS = 64
MAX_FACTORS = 5
MAX_GATES = 64
MAX_OUTPUTS = 16
MAX_MAZE_CELLS = 1_000_000
MAX_TABLE_OUTCOMES = 10_000_000
MAX_ACTIONS = 1024
MAX_DIMENSIONS = 256
MAX_TILINGS = 128
MAX_WEIGHTS = 2**25
MAX_NEURAL_OBSERVATION = 512
MAX_NEURAL_STATES = 4096
MAX_NEURAL_CONTROLS = 256
MAX_NEURAL_WIDTH = 512
MAX_NEURAL_LAYERS = 8
MAX_NEURAL_ENVS = 4096
MAX_NEURAL_BUFFER_BYTES = 2**33
MAX_EPISODE_STEPS = 10_000_000
MAX_RESULT_EPISODES = 100_000_000
MAX_POPULATION = 100_000
MAX_TUNING_LIVES = 1_000_000
MAX_TRACE_STEPS = 2_000_000
MAX_ENTRIES = 256
MAX_SPIKING_AGENTS = 1_000_000
MAX_CMA_DIMENSIONS = 2048
MAX_WORKERS = 1024
MAX_VECTOR_ENVS = 1_000_000
MAX_VECTOR_BYTES = 2**31
MAX_STATE_NUMBERS = 10_000
MAX_FILE_BYTES = 2**28
MAX_COUNT = 2**53
MAX_SEED = 2**64 - 1


def whole(name: str, value: object, low: int = 1, high: int | None = None) -> int:
    """Return `value` as an int in [low, high], or raise an error that names it."""
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    number = int(value)
    if number < low:
        raise ValueError(f"{name} must be at least {low}, not {number}")
    if high is not None and number > high:
        raise ValueError(f"{name} must be at most {high:,}, not {number:,}")
    return number


def real(name: str, value: object, low: float = -math.inf, high: float = math.inf) -> float:
    """Return `value` as a finite float in [low, high], or raise an error that names it."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    number = math.inf if isinstance(value, int) and value.bit_length() > 1023 else float(value)
    if not math.isfinite(number):
        raise ValueError(f"{name} must be finite, not {number}")
    if not low <= number <= high:
        raise ValueError(f"{name} must be between {low:g} and {high:g}, not {number!r}")
    return number


def positive(name: str, value: object) -> float:
    """Return `value` as a finite float above zero, or raise an error that names it."""
    number = real(name, value)
    if number <= 0:
        raise ValueError(f"{name} must be above 0, not {number:g}")
    return number


def flag(name: str, value: object) -> bool:
    """Return `value` as a bool. Text is refused, because "false" would count as true."""
    if value not in (True, False):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def label(kind: str, value: object) -> str:
    """Return a name for tables and plots. A control code would act on a terminal, or break SVG."""
    if not (isinstance(value, str) and value):
        raise TypeError(f"{kind} must be text, not {value!r}")
    if any(unicodedata.category(each) == "Cc" and each not in "\t\n" for each in value):
        raise ValueError(f"{kind} has a control code: {value!r}; for a backslash, write r'...'")
    return value


def one_of(kind: str, name: object, known: Iterable[str]) -> str:
    """Return `name` if it is known, or raise an error with the nearest and all choices."""
    choices = list(known)
    if isinstance(name, str) and name in choices:
        return name
    nearest = difflib.get_close_matches(str(name), choices, n=1)
    hint = f"did you mean {nearest[0]!r}? " if nearest else ""
    raise ValueError(f"unknown {kind} {name!r}; {hint}choose from {', '.join(choices)}")


def distinct(kind: str, names: list[str], most: int) -> None:
    """Raise unless there are between one and `most` names, all different."""
    whole(f"the number of {kind}", len(names), high=most)
    for name in names:
        if names.count(name) > 1:
            raise ValueError(f"{name!r} appears twice among the {kind}")


def seed(value: object) -> int:
    """Return `value` as a seed: a whole number that fits 64 bits."""
    return whole("seed", value, 0, MAX_SEED)


class AgentAttributeError(AttributeError):
    """An attribute that should be driven or read is not on the agent, or cannot be set."""


class DivergenceError(FloatingPointError):
    """A learner's values have grown without bound. Evaluations score such a life as worst."""
