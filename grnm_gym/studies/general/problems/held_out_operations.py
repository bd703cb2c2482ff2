"""The held-out tables from operations research. Their sizes and rates are ours, unless credited."""

import functools
import math
from itertools import product
from typing import Any

import numpy as np
from scipy import stats

from grnm_gym.studies.general.problems.tabulating import Moves, Table, on_a_plane, tabulate

CARS, PRICES, PEOPLE = 10, 9, 30


@functools.cache
def car_rental() -> Table:
    """Jack's car rental (Sutton and Barto 2018, example 4.2). It never terminates.

    Rates and prices are the book's. Here a lot holds ten cars, at most three are moved in a
    night, and a day pays its expected takings.
    """

    @functools.cache
    def day(cars: int, asked: int, returned: int) -> tuple[np.ndarray, float]:
        counts = np.arange(40)
        rented, chances = np.minimum(counts, cars), stats.poisson.pmf(counts, asked)
        left = np.minimum(np.add.outer(cars - rented, counts), CARS)
        both = np.outer(chances, stats.poisson.pmf(counts, returned))
        return np.bincount(left.ravel(), both.ravel()), 10 * chances @ rented

    def moves(state: Any, action: int) -> Moves:
        moved = min(max(action - 3, -state[1]), state[0])
        first, takings = day(min(state[0] - moved, CARS), 3, 3)
        second, more = day(min(state[1] + moved, CARS), 4, 2)
        chances, reward = np.outer(first, second), takings + more - 2 * abs(moved)
        return [(chance, pair, reward) for pair, chance in np.ndenumerate(chances)]

    return tabulate(on_a_plane(CARS + 1, CARS + 1, (5, 5)), 7, moves)


@functools.cache
def sysadmin() -> Table:
    """A ring of five computers, one of which may be rebooted (Guestrin et al. 2003).

    Each that works earns 1. A failed one makes the next likelier to fail. It never terminates.
    """

    def moves(works: Any, rebooted: int) -> Moves:
        odds = [(0.95 if works[i - 1] else 0.6) if works[i] else 0.05 for i in range(5)]
        odds = [1.0 if i == rebooted else chance for i, chance in enumerate(odds)]
        for after in product((0, 1), repeat=5):
            chance = math.prod(p if up else 1 - p for p, up in zip(odds, after, strict=True))
            yield chance, after, sum(works)

    return tabulate({(1,) * 5: 1}, 6, moves)


@functools.cache
def paging() -> Table:
    """Which of three cached pages to evict, of six that are asked for in a Markov chain.

    This is the model of Karlin, Phillips and Raghavan (2000). A miss costs 1. It never terminates.
    """

    def moves(state: Any, evicted: int) -> Moves:
        cached, asked = state
        if missed := asked not in cached:
            cached = tuple(sorted((*cached[:evicted], asked, *cached[evicted + 1 :])))
        onward = ((0.6, (asked + 1) % 6), (0.25, (asked + 3) % 6), (0.15, 0))
        return [(chance, (cached, page), -missed) for chance, page in onward]

    return tabulate({((0, 1, 2), 3): 1}, 3, moves)


@functools.cache
def battery() -> Table:
    """Sell, hold or buy a unit of power, at a price that returns to its mean (Powell 2011).

    The battery holds ten units, and a sale loses a tenth. It never terminates.
    """

    def moves(state: Any, action: int) -> Moves:
        charge, price = state
        after, rise = min(max(charge + action - 1, 0), 10), 0.8 * (1 - price / (PRICES - 1))
        reward = (price + 2) * (charge - after) * (0.9 if after < charge else 1)
        changes = ((rise, 1), (0.2, 0), (0.8 - rise, -1))
        return [(p, (after, price + change), reward) for p, change in changes if p > 1e-9]

    return tabulate(on_a_plane(11, PRICES, (0, PRICES // 2)), 3, moves)


@functools.cache
def epidemic() -> Table:
    """How strictly to limit contacts in an epidemic (Kermack and McKendrick 1927), until it ends.

    A state is the susceptible and the infected, of 30. A step is one infection, which costs 1, or
    one recovery. Limits cost by the time until then.
    """

    def moves(state: Any, level: int) -> Moves:
        susceptible, infected = state[0], max(state[1], 1)
        spread = 2.5 * (1, 0.55, 0.2)[level] * susceptible / PEOPLE
        cost = (0, 1, 4)[level] / (infected * (spread + 1))
        yield 1 / (spread + 1), (susceptible, infected - 1) if infected > 1 else None, -cost
        if susceptible:
            yield spread / (spread + 1), (susceptible - 1, min(infected + 1, PEOPLE)), -cost - 1

    return tabulate(on_a_plane(PEOPLE + 1, PEOPLE + 1, (PEOPLE - 3, 3)), 3, moves)


@functools.cache
def sailing() -> Table:
    """Sail across a lake of 6 × 6 in a shifting wind (Vanderbei 1996), in the least time.

    A leg takes longer the closer it is to the wind, and straight into it the boat stays put.
    """
    headings = [(round(math.cos(a)), round(math.sin(a))) for a in np.arange(8) * math.pi / 4]

    def moves(state: Any, heading: int) -> Moves:
        *place, wind = state
        off = min((heading - wind) % 8, (wind - heading) % 8)
        there = np.clip(np.add(place, headings[heading]), 0, 5).tolist() if off < 4 else place
        time = (1 + off) * math.hypot(*headings[heading])
        for chance, shift in ((0.3, -1), (0.4, 0), (0.3, 1)):
            yield chance, None if there == [5, 5] else (*there, (wind + shift) % 8), -time

    return tabulate({(0, 0, wind): 1 / 8 for wind in range(8)}, 8, moves)
