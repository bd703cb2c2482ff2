"""Elementary functions without a call or a branch, so that loops vectorise and keep registers."""

import math

import numpy as np

from grnm_gym.compiled.jit import inlined
from grnm_gym.compiled.lanes import multiply_add

_PI_HEAD = float(np.float32(math.pi))  # short enough that its multiples are exact
_PI_TAIL = (math.pi - _PI_HEAD) + math.sin(math.pi)

# Taylor's series in x², which on [-π/2, π/2] end below float64's rounding.
_SINE = tuple((-1) ** n / math.factorial(2 * n + 1) for n in range(11))
_COSINE = tuple((-1) ** n / math.factorial(2 * n) for n in range(11))
_ARTANH = tuple(2 / (2 * n + 1) for n in range(11))
_EXP_OF_HALF = tuple(0.5**n / math.factorial(n) for n in range(11))
_ROOT_HALF = int(np.float64(math.sqrt(0.5)).view(np.int64))
_LOG_2 = math.log(2)


@inlined
def _series(c: tuple[float, ...], x: float) -> float:
    """Σ c[n] xⁿ by Estrin's scheme, whose chain of dependent steps is short."""
    x2 = x * x
    x4 = x2 * x2
    low = multiply_add(multiply_add(c[3], x, c[2]), x2, multiply_add(c[1], x, c[0]))
    middle = multiply_add(multiply_add(c[7], x, c[6]), x2, multiply_add(c[5], x, c[4]))
    high = multiply_add(c[10], x2, multiply_add(c[9], x, c[8]))
    return multiply_add(multiply_add(high, x4, middle), x4, low)


@inlined
def sine_cosine(angle: float) -> tuple[float, float]:
    """Both to within 1e-15, for angles up to a thousand radians. An unused one costs nothing."""
    half_turns = np.rint(angle * (1 / math.pi))
    rest = multiply_add(half_turns, -_PI_TAIL, multiply_add(half_turns, -_PI_HEAD, angle))
    sign = 1.0 - 2.0 * abs(half_turns - 2.0 * np.rint(0.5 * half_turns))
    square = rest * rest
    return sign * rest * _series(_SINE, square), sign * _series(_COSINE, square)


@inlined
def log(x: float) -> float:
    """The logarithm of a number that is finite and above 1e-300, to 15 digits."""
    bits = np.float64(x).view(np.int64)
    twos = (bits - _ROOT_HALF) >> 52
    rest = np.int64(bits - (twos << 52)).view(np.float64)  # from √½ to √2
    ratio = (rest - 1.0) / (rest + 1.0)
    return multiply_add(ratio, _series(_ARTANH, ratio * ratio), twos * _LOG_2)


@inlined
def exp(x: float) -> float:
    """eˣ for x from -700 to 700, to 13 digits or more."""
    twos = np.rint(x * (1 / _LOG_2))
    root = _series(_EXP_OF_HALF, multiply_add(twos, -_LOG_2, x))
    return root * root * np.int64((np.int64(twos) + 1023) << 52).view(np.float64)


@inlined
def wrap_angle(angle: float) -> float:
    """The same angle in [-π, π)."""
    return angle - 2 * math.pi * np.floor((angle + math.pi) * (0.5 / math.pi))


@inlined
def clip(value: float, low: float, high: float) -> float:
    """The nearest value in [low, high]. NaN becomes `low`."""
    value = value if value > low else low
    return value if value < high else high
