"""The held-out tables from Sutton and Barto, from bsuite, and from puzzles and games."""

import functools
from itertools import permutations, product
from typing import Any

import numpy as np

from grnm_gym.studies.general.problems.tabulating import Moves, Table, on_a_plane, tabulate

TRACK = (
    "##.......F",
    "#........F",
    ".........F",
    ".....#####",
    *["....######"] * 5,
    "#...######",
    "#SSS######",
)
PIG_GOAL = 30


@functools.cache
def racetrack() -> Table:
    """The racetrack (Sutton and Barto 2018, exercise 5.12), on a smaller right turn of our own.

    An action changes each speed by -1, 0 or 1, and fails one time in ten. Each step costs 1, and
    a car that leaves the track goes back to the start.
    """
    cells = {(row, column): c for row, line in enumerate(TRACK) for column, c in enumerate(line)}
    starts = {(*place, 0, 0): 1 / 3 for place, cell in cells.items() if cell == "S"}

    def drive(row: int, column: int, up: int, right: int) -> dict[Any, float]:
        for share in np.linspace(0, 1, 9):
            cell = cells.get((row - round(share * up), column + round(share * right)), "#")
            if cell in "F#":
                return {None: 1.0} if cell == "F" else starts
        return {(row - up, column + right, up, right): 1.0}

    def moves(state: Any, action: int) -> Moves:
        place, speeds = state[:2], state[2:]
        wanted = np.clip(np.add(speeds, divmod(action, 3)) - 1, 0, 4).tolist()
        for chance, each in ((0.9, wanted if any(wanted) else speeds), (0.1, speeds)):
            yield from ((chance * p, there, -1) for there, p in drive(*place, *each).items())

    return tabulate(starts, 9, moves)


@functools.cache
def recycling_robot() -> Table:
    """The recycling robot (Sutton and Barto 2018, example 3.3). It never terminates.

    It may search, wait or recharge. The book gives only the rescue's cost; the rest are ours.
    """

    def moves(high: bool, action: int) -> Moves:
        if action == 0:
            return [(0.7, True, 2), (0.3, False, 2)] if high else [(0.6, False, 2), (0.4, True, -3)]
        return [(1, high, 0.5)] if action == 1 else [(1, True, 0)]

    return tabulate({True: 1}, 3, moves, lambda high, action: action < 2 or not high)


@functools.cache
def maximization_bias() -> Table:
    """Example 6.7 of Sutton and Barto (2018): stop for nothing, or go on to one of ten bad bets.

    A bet's mean is -0.1 and its variance 1. Here it has three outcomes, and is not normal.
    """

    def moves(state: str, action: int) -> Moves:
        if state == "A":
            return [(1, "B" if action == 0 else None, 0)]
        return [(p / 6, None, -0.1 + 3**0.5 * z) for p, z in ((1, -1), (4, 0), (1, 1))]

    return tabulate({"A": 1}, 10, moves, lambda state, action: state == "B" or action < 2)


@functools.cache
def deep_sea() -> Table:
    """bsuite's `deep_sea` of size 10 (Osband et al. 2020): only ten moves to the right pay.

    Each of them costs 0.001, and which action leads right differs from place to place.
    """
    rightward = np.random.default_rng(0).integers(2, size=(10, 10))

    def moves(state: Any, action: int) -> Moves:
        (row, column), right = state, action == rightward[state]
        there = (row + 1, max(column + (1 if right else -1), 0))
        return [(1, there if row < 9 else None, right * ((column == 9) - 0.001))]

    return tabulate({(0, 0): 1}, 2, moves)


@functools.cache
def hanoi() -> Table:
    """The Tower of Hanoi, with four discs. Each move costs 1, and an illegal one does nothing."""
    pairs = list(permutations(range(3), 2))

    def moves(pegs: Any, action: int) -> Moves:
        source, target = pairs[action]
        tops = [(*pegs, peg).index(peg) for peg in (source, target)]  # the smallest disc is first
        if tops[0] < tops[1]:
            pegs = (*pegs[: tops[0]], target, *pegs[tops[0] + 1 :])
        return [(1, None if pegs == (2,) * 4 else pegs, -1)]

    return tabulate({(0,) * 4: 1}, 6, moves)


@functools.cache
def sliding_puzzle() -> Table:
    """Five tiles in a frame of 2 × 3, from any position that can be solved. Solving it pays 1."""
    solved = (1, 2, 3, 4, 5, 0)

    def slide(tiles: Any, action: int) -> Any:
        row, column = np.add(divmod(tiles.index(0), 3), [(0, 1), (0, -1), (1, 0), (-1, 0)][action])
        moved = tiles[3 * row + column] if 0 <= row < 2 and 0 <= column < 3 else 0
        return tuple({0: moved, moved: 0}.get(tile, tile) for tile in tiles)

    def moves(tiles: Any, action: int) -> Moves:
        after = slide(tiles, action)
        return [(1, None if after == solved else after, after == solved)]

    _, *others = tabulate({solved: 1}, 4, lambda tiles, a: [(1, slide(tiles, a), 0)]).states
    return tabulate(dict.fromkeys(others, 1 / len(others)), 4, moves)


@functools.cache
def nim() -> Table:
    """Nim with heaps of 3, 4 and 5, for 1 or else -1. Whoever takes the last object wins.

    Half of the time the opponent plays a winning move, if there is one, and otherwise any.
    """
    takes = list(product(range(3), range(1, 6)))

    def after(heaps: Any, action: int) -> Any:
        return tuple(n - takes[action][1] * (i == takes[action][0]) for i, n in enumerate(heaps))

    def legal(heaps: Any, action: int) -> bool:
        return min(after(heaps, action)) >= 0

    def moves(heaps: Any, action: int) -> Moves:
        if not any(left := after(heaps, action)):
            return [(1, None, 1)]
        replies = [after(left, reply) for reply in range(len(takes)) if legal(left, reply)]
        winning = [(a, b, c) for a, b, c in replies if a ^ b ^ c == 0] or replies
        chosen = [(0.5 / len(kind), each) for kind in (replies, winning) for each in kind]
        return [(p, each, 0) if any(each) else (p, None, -1) for p, each in chosen]

    return tabulate({(3, 4, 5): 1}, len(takes), moves, legal)


@functools.cache
def pig() -> Table:
    """The dice game Pig, alone (Neller and Presser 2004): reach 30 in the fewest turns.

    Action 0 rolls, and a 1 loses the turn's points. Action 1 banks them. Each turn costs 1.
    """

    def moves(state: Any, banks: int) -> Moves:
        banked, turn = state
        if banks:
            return [(1, (min(banked + turn, PIG_GOAL - 1), 0), -1)]
        rolls = [(banked + turn + face >= PIG_GOAL, (banked, turn + face)) for face in range(2, 7)]
        kept = [(1 / 6, None, -1) if won else (1 / 6, there, 0) for won, there in rolls]
        return [(1 / 6, (banked, 0), -1), *kept]

    return tabulate(on_a_plane(PIG_GOAL, PIG_GOAL, (0, 0)), 2, moves)
