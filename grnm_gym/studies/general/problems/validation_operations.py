"""The validation tables from operations research."""

import functools
import math
from typing import Any

from grnm_gym.studies.general.problems.tabulating import Moves, Table, tabulate

WEIGHTS = (23, 31, 29, 44, 53, 38, 63, 85, 89, 82)
PROFITS = (92, 57, 49, 68, 60, 43, 67, 84, 87, 72)
DISTANCES = (
    (0,),
    (633, 0),
    (257, 390, 0),
    (91, 661, 228, 0),
    (412, 227, 169, 383, 0),
    (150, 488, 112, 120, 267, 0),
    (80, 572, 196, 77, 351, 63, 0),
    (134, 530, 154, 105, 309, 34, 29, 0),
)


@functools.cache
def knapsack() -> Table:
    """The 0-1 knapsack P01 of Burkardt's collection: ten items, and a capacity of 165.

    An action packs an item and earns its profit. The episode ends when nothing more fits.
    """

    def fits(packed: frozenset[int], item: int) -> bool:
        return item not in packed and sum(WEIGHTS[each] for each in packed | {item}) <= 165

    def moves(packed: frozenset[int], item: int) -> Moves:
        packed |= {item}
        return [(1, packed if any(fits(packed, i) for i in range(10)) else None, PROFITS[item])]

    return tabulate({frozenset(): 1}, 10, moves, fits)


@functools.cache
def salesman() -> Table:
    """The travelling salesman, on the first eight cities of TSPLIB's gr17 (Reinelt 1991).

    Action a goes to city a + 1, and costs the distance. The last step includes the way home.
    """

    def moves(state: Any, action: int) -> Moves:
        here, there, visited = state[0], action + 1, state[1] | {action}
        distance = DISTANCES[max(here, there)][min(here, there)]
        if len(visited) == 7:
            return [(1, None, -distance - DISTANCES[there][0])]
        return [(1, (there, visited), -distance)]

    return tabulate({(0, frozenset()): 1}, 7, moves, lambda state, action: action not in state[1])


@functools.cache
def pricing() -> Table:
    """Pricing a perishable stock under exponential demand (Gallego and van Ryzin 1994).

    There are five items, and 10·exp(1 - price) buyers are expected in a season. The paper's time
    and prices are continuous; here there are 20 periods, and prices of 0.5, 1, ..., 4.
    """

    def moves(state: Any, action: int) -> Moves:
        periods, stock, price = state[0] - 1, state[1], (action + 1) / 2
        sale = 10 * math.exp(1 - price) / 20
        for chance, sold in ((1 - sale, 0), (sale, 1)):
            yield (
                chance,
                (periods, stock - sold) if periods and stock > sold else None,
                sold * price,
            )

    return tabulate({(20, 5): 1}, 8, moves)


@functools.cache
def scheduling() -> Table:
    """Which of two classes of job to serve: the problem of the cμ rule (Cox and Smith 1961).

    It never terminates. The rates and costs are ours, service can be interrupted, time is
    uniformised, and a job that finds ten of its class waiting is lost.
    """
    arrivals, services, costs = (0.25, 0.1), (0.65, 0.25), (1, 1.5)

    def moves(jobs: Any, served: int) -> Moves:
        for chance, changes in (
            (arrivals[0], (1, 0)),
            (arrivals[1], (0, 1)),
            (services[served], (served - 1, -served)),
            (max(services) - services[served], (0, 0)),
        ):
            after = tuple(min(max(n + more, 0), 10) for n, more in zip(jobs, changes, strict=True))
            yield chance, after, -costs[0] * jobs[0] - costs[1] * jobs[1]

    return tabulate({(0, 0): 1}, 2, moves)


@functools.cache
def fishery() -> Table:
    """Harvesting a stock that grows logistically (Schaefer 1954). It never terminates.

    The action is a quota from 0 to 10, and the reward is the catch. What is left then grows, in
    whole fish. The rate of 0.5 and the capacity of 40, at which the stock starts, are ours.
    """

    def moves(stock: int, quota: int) -> Moves:
        left = max(stock - quota, 0)
        return [(1, left + round(0.5 * left * (1 - left / 40)), stock - left)]

    return tabulate({40: 1}, 11, moves)
