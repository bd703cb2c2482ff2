"""The validation tasks whose observations are continuous."""

import math

import numpy as np

from grnm_gym.compiled.jit import Record, inlined
from grnm_gym.compiled.streams import random, uniform
from grnm_gym.compiled.trig import clip, sine_cosine, wrap_angle
from grnm_gym.envs.base import CompiledEnv, box
from grnm_gym.envs.dynamics import Dynamics

STRIKE, INTEREST, VOLATILITY, DATES = 40.0, 0.06, 0.2, 50


@inlined
def start_pendulum(rod: Record, world: np.ndarray) -> None:
    rod.angle = uniform(rod, -math.pi, math.pi)
    rod.velocity = uniform(rod, -1.0, 1.0)


@inlined
def step_pendulum(rod: Record, action: int, world: np.ndarray) -> tuple[float, bool]:
    torque = 2.0 * (action - 1)
    cost = rod.angle**2 + 0.1 * rod.velocity**2 + 0.001 * torque**2
    sine, _ = sine_cosine(rod.angle)
    rod.velocity = clip(rod.velocity + 0.05 * (15 * sine + 3 * torque), -8.0, 8.0)
    rod.angle = wrap_angle(rod.angle + 0.05 * rod.velocity)
    return -cost, False


@inlined
def observe_pendulum(rod: Record) -> tuple[float, float, float]:
    sine, cosine = sine_cosine(rod.angle)
    return cosine, sine, rod.velocity


class Pendulum(CompiledEnv):
    """Gymnasium's `Pendulum-v1`, except that the torque is -2, 0 or 2. It never terminates."""

    def __init__(self) -> None:
        rules = Dynamics(start_pendulum, step_pendulum, observe_pendulum)
        super().__init__(rules, {"angle": 0.0, "velocity": 0.0}, box([-1, -1, -8], [1, 1, 8]), 3)


@inlined
def start_put(put: Record, world: np.ndarray) -> None:
    put.price, put.date = STRIKE, 0


@inlined
def step_put(put: Record, exercise: int, world: np.ndarray) -> tuple[float, bool]:
    if not exercise:
        radius = math.sqrt(-2 * math.log(1 - random(put)))  # Box and Muller's normal draw
        shock = radius * sine_cosine(2 * math.pi * random(put))[0] * VOLATILITY / math.sqrt(DATES)
        put.price *= math.exp((INTEREST - VOLATILITY**2 / 2) / DATES + shock)
        put.date += 1
        if put.date < DATES:
            return 0.0, False
    return math.exp(-INTEREST * put.date / DATES) * max(STRIKE - put.price, 0.0), True


@inlined
def observe_put(put: Record) -> tuple[float, float]:
    return clip(put.price, 20.0, 60.0), min(put.date / DATES, 1.0)


class AmericanPut(CompiledEnv):
    """When to exercise a one-year put at the money (Longstaff and Schwartz 2001, table 1).

    Action 0 holds and 1 exercises, for the payoff's present value. At expiry it is exercised
    anyway. The observation is the share's price, clipped to [20, 60], and the time in years.
    """

    def __init__(self) -> None:
        rules = Dynamics(start_put, step_put, observe_put)
        super().__init__(rules, {"price": STRIKE, "date": 0}, box([20, 0], [60, 1]), 2)
