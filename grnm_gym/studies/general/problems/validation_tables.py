"""The validation tables from Gymnasium, Sutton and Barto, and bsuite."""

import functools
import math
from collections import defaultdict
from itertools import product
from typing import Any

import numpy as np

from grnm_gym.studies.general.problems.tabulating import Moves, Table, tabulate


@functools.cache
def blackjack() -> Table:
    """Gymnasium's `Blackjack-v1`, with `sab=False`, so that a natural is an ordinary 21.

    Action 0 sticks and 1 hits. The observation (sum, dealer's card, usable ace) is numbered.
    """
    cards = {card: (4 if card == 10 else 1) / 13 for card in range(1, 11)}

    def add(total: int, usable: bool, card: int) -> tuple[int, bool]:
        hard = total - 10 * usable + card
        usable = (usable or card == 1) and hard <= 11
        return hard + 10 * usable, usable

    @functools.cache
    def dealer_ends(total: int, usable: bool) -> np.ndarray:
        """The chance of each final sum, where a bust counts as 0."""
        if total >= 17:
            return np.eye(22)[total if total <= 21 else 0]
        return np.sum([p * dealer_ends(*add(total, usable, c)) for c, p in cards.items()], axis=0)

    def moves(state: Any, hit: int) -> Moves:
        total, shown, usable = state
        if hit:
            hands = [(chance, *add(total, usable, card)) for card, chance in cards.items()]
            return [(p, None, -1) if n > 21 else (p, (n, shown, ace), 0) for p, n, ace in hands]
        ends = dealer_ends(*add(0, False, shown))
        return [(ends[end], None, np.sign(total - end)) for end in (0, *range(17, 22))]

    starts: dict[Any, float] = defaultdict(float)
    for first, second, shown in product(cards, repeat=3):
        total, usable = add(*add(0, False, first), second)
        starts[total, shown, usable] += cards[first] * cards[second] * cards[shown]
    return tabulate(starts, 2, moves)


@functools.cache
def gambler() -> Table:
    """The gambler's problem (Sutton and Barto 2018, example 4.3): reach 100 on a coin of 0.4.

    Action a stakes a + 1, so the book's idle stake of 0 is left out. The book names no start;
    here it is any capital from 1 to 99.
    """

    def moves(capital: int, action: int) -> Moves:
        for chance, after in ((0.4, capital + action + 1), (0.6, capital - action - 1)):
            yield chance, after if 0 < after < 100 else None, after == 100

    starts = dict.fromkeys(range(1, 100), 1 / 99)
    return tabulate(starts, 50, moves, lambda capital, a: a < min(capital, 100 - capital))


@functools.cache
def tic_tac_toe() -> Table:
    """Tic-tac-toe against an imperfect player (Sutton and Barto 2018, section 1.5).

    As in the book, a win pays 1, and a draw is as bad as a loss. Here the learner moves first and
    the opponent at random. A state is the two players' squares, as bits.
    """
    lines = (0o700, 0o070, 0o007, 0o444, 0o222, 0o111, 0o421, 0o124)
    won = [any(squares & line == line for line in lines) for squares in range(512)]

    def moves(board: Any, square: int) -> Moves:
        ours, theirs = board[0] | 1 << square, board[1]
        replies = [theirs | 1 << free for free in range(9) if not (ours | theirs) >> free & 1]
        if won[ours] or not replies:
            return [(1, None, won[ours])]
        return [(1 / len(replies), None if won[each] else (ours, each), 0) for each in replies]

    return tabulate({(0, 0): 1}, 9, moves, lambda board, square: not sum(board) >> square & 1)


@functools.cache
def access_control() -> Table:
    """Access-control queuing (Sutton and Barto 2018, example 10.2). It never terminates.

    Action 1 gives the next customer one of ten servers, and earns the customer's priority. A busy
    server comes free with a chance of 0.06 a step. Here all are free at the start.
    """
    priorities = (1, 2, 4, 8)

    def moves(state: Any, accept: int) -> Moves:
        free, priority = state
        busy = 10 - free + accept
        for freed, following in product(range(busy + 1), priorities):
            chance = math.comb(busy, freed) * 0.06**freed * 0.94 ** (busy - freed) / 4
            yield chance, (10 - busy + freed, following), accept * priority

    starts = {(10, priority): 1 / 4 for priority in priorities}
    return tabulate(starts, 2, moves, lambda state, accept: accept <= state[0])


@functools.cache
def catch() -> Table:
    """bsuite's `catch` (Osband et al. 2020): move a paddle under a ball, for 1 or else -1.

    The board has ten rows and five columns. Its pictures are numbered.
    """

    def moves(state: Any, action: int) -> Moves:
        row, column, paddle = state
        paddle = min(max(paddle + action - 1, 0), 4)
        if row == 8:
            return [(1, None, 1 if paddle == column else -1)]
        return [(1, (row + 1, column, paddle), 0)]

    return tabulate({(0, column, 2): 1 / 5 for column in range(5)}, 3, moves)


@functools.cache
def umbrella() -> Table:
    """bsuite's `umbrella_distract` (Osband et al. 2020), with 20 steps and one distracting bit.

    Only the first action counts: the last step pays 1 if it matched the forecast, or else -1.
    Every other step pays 1 or -1 at random. Observations are numbered.
    """

    def moves(state: Any, action: int) -> Moves:
        time, needs, has, _ = state
        has = action if time == 0 else has
        if time == 19:
            return [(1, None, 1 if has == needs else -1)]
        return [(1 / 4, (time + 1, needs, has, bit), pay) for bit in (0, 1) for pay in (-1, 1)]

    return tabulate({(0, *bits): 1 / 8 for bits in product((0, 1), repeat=3)}, 2, moves)


@functools.cache
def discounting() -> Table:
    """bsuite's `discounting_chain` (Osband et al. 2020), with `mapping_seed=2`.

    The first action decides whether 1 is paid at step 1, 3, 10, 30 or 100. Waiting for step 10
    pays a tenth more. Observations are numbered.
    """

    def moves(state: Any, action: int) -> Moves:
        time, choice = state[0] + 1, action if state[0] == 0 else state[1]
        reward = (1.1 if choice == 2 else 1) * (time == (1, 3, 10, 30, 100)[choice])
        return [(1, (time, choice) if time < 100 else None, reward)]

    return tabulate({(0, -1): 1}, 5, moves)
