"""Families of tables that come to an end, and in which an early choice may pay late."""

import numpy as np

from grnm_gym.envs.families.base import Dice
from grnm_gym.envs.families.tables import GeneratedTable, only_first, table_of


class RandomJourney(GeneratedTable):
    """Random links that lead onward to an end, with rewards on the way or only there."""

    def draw_table(self, dice: Dice) -> tuple[np.ndarray, np.ndarray, int]:
        states, actions = dice.count(6, 300), dice.pick(2, 2, 3, 4, 6, 8, 16)
        shape, length = (states, actions, dice.pick(1, 2, 3, 5)), dice.count(2, 20)
        chances = dice.random.dirichlet(np.ones(shape[2]), shape[:2])
        stride = max(1, 2 * states // length)
        here = np.arange(states)[:, None, None]
        following = here + dice.random.integers(dice.pick(1, -stride // 2), stride + 1, shape)
        arrives = following >= states
        fails = dice.random.random(shape) < dice.pick(0, dice.scale(0.3, 1.5) / length)
        on_way = dice.pick(0, 1) * (dice.random.random(shape) - dice.pick(0, 0.5, 1))
        prize = dice.scale(0.3, 3) * length * dice.random.random(shape) ** dice.pick(0, 1)
        reward = on_way + prize * (arrives - dice.pick(0, 0, 1) * (fails & ~arrives))
        starts = 1.0 * (np.arange(states) < dice.pick(1, stride, states))
        outcomes = table_of(chances, following.clip(0, states - 1), reward, arrives | fails)
        return outcomes, starts / starts.sum(), 2 * length


class RandomPlan(GeneratedTable):
    """A row of choices, with more ways through them than a life may have time to try."""

    def draw_table(self, dice: Dice) -> tuple[np.ndarray, np.ndarray, int]:
        depth, actions = dice.count(3, 14), dice.pick(2, 3, 4, 6, 8, 8, 16)
        width, branches = dice.count(4, 12_000 // (depth * actions)), dice.pick(1, 1, 1, 2)
        shape, layer = (depth, width, actions, branches), np.arange(depth)[:, None, None, None]
        following = (layer + 1) % depth * width + dice.random.integers(width, size=shape)
        # Part of an action's worth is the same all through a layer, so habits can pay.
        shared, habit = dice.between(0, 0.8), dice.random.random((depth, 1, actions, 1))
        worth = shared * habit + (1 - shared) * dice.random.random(shape)
        last = layer == depth - 1
        reward = (worth - dice.pick(0, 0, 0.5, 1, 1.3)) * dice.pick(1, 1, 1, last)
        return table_of(1 / branches, following, reward, last), only_first(depth * width), depth


class RandomDelay(GeneratedTable):
    """A few actions choose the lane, and only the end of a lane pays. The rest is distraction."""

    def draw_table(self, dice: Dice) -> tuple[np.ndarray, np.ndarray, int]:
        length, lanes, moods = dice.count(4, 40), dice.pick(2, 2, 3, 4), dice.pick(1, 1, 2, 3)
        time, lane, _, action, luck = np.ix_(*map(range, (length, lanes, moods, lanes, 2 * moods)))
        decides = (time == 0) | (dice.random.random(time.shape) < dice.pick(0, 0, 0.15))
        lane, last = (lane + action * decides) % lanes, time == length - 1
        prize = dice.random.permutation(np.linspace(dice.pick(-1, 0), 1, lanes))[lane]
        lure = dice.pick(0.0, dice.between(0.1, 0.7)) * (time == 0)
        noise = dice.pick(0.0, dice.scale(0.1, 1)) * (2 * (luck % 2) - 1)
        following = ((time + 1) % length * lanes + lane) * moods + luck // 2
        shaped = np.broadcast_to(following, (length, lanes, moods, lanes, 2 * moods))
        outcomes = table_of(0.5 / moods, shaped, prize * (last - lure) + noise, last)
        return outcomes, (np.arange(len(outcomes)) < lanes * moods) / (lanes * moods), length


class RandomSale(GeneratedTable):
    """Spend a few items before time runs out. Asking more for one makes a taker less likely."""

    def draw_table(self, dice: Dice) -> tuple[np.ndarray, np.ndarray, int]:
        periods, actions = dice.count(6, 40), dice.pick(3, 4, 6, 8)
        items = self.columns = dice.count(2, periods // 2)
        time, gone, action, takes = np.ix_(*map(range, (periods, items, actions, 2)))
        asked = (action + 1) / actions
        chance = dice.between(0.6, 1) * np.exp(-dice.between(1, 4) * (asked - 1 / actions))
        ends = (time == periods - 1) | (gone + takes == items)
        following = np.where(ends, 0, (time + 1) * items + gone + takes)
        outcomes = table_of(np.where(takes, chance, 1 - chance), following, asked * takes, ends)
        return outcomes, only_first(len(outcomes)), periods


class TiledSale(RandomSale):
    """The same, seen through tiles."""

    tiles = 8


class RandomOffer(GeneratedTable):
    """Take an offer that drifts up and down, or wait for a better one until time runs out."""

    def draw_table(self, dice: Dice) -> tuple[np.ndarray, np.ndarray, int]:
        periods = dice.count(5, 50)
        levels = self.columns = dice.count(7, 30)
        time, level, takes, drift = np.ix_(range(periods), range(levels), [0, 1], [-1, 0, 1])
        worthless = dice.pick(0, levels // 2)
        offer = np.maximum(level - worthless, 0) * (1 - dice.between(0, 1) / periods) ** time
        ends = (takes == 1) | (time == periods - 1)
        moved = np.clip(level + drift * dice.count(1, levels // 3), 0, levels - 1)
        reward = np.where(ends, offer, -dice.pick(0, 0, dice.scale(0.05, 0.3) * levels / periods))
        outcomes = table_of(1 / 3, (time + 1) % periods * levels + moved, reward, ends)
        first = np.roll(only_first(len(outcomes)), levels // 2)
        return outcomes, first, periods


class TiledOffer(RandomOffer):
    """The same, seen through tiles."""

    tiles = 10


class RandomWager(GeneratedTable):
    """Choose how far to leap along a line. Chance decides which way, and only one end pays."""

    def draw_table(self, dice: Dice) -> tuple[np.ndarray, np.ndarray, int]:
        actions = dice.pick(2, 4, 8, 16, 16, 128)
        length = dice.count(10, 100)
        place, action, wins = np.ix_(range(1, length), range(actions), [0, 1])
        leap = 1 + action * max(1, length // (2 * actions)) % np.minimum(place, length - place)
        after, odds = place + leap * (2 * wins - 1), dice.between(0.3, 0.6)
        ends, reward = after % length == 0, (after == length) - dice.pick(0, 0, 1) * (after == 0)
        outcomes = table_of(np.where(wins, odds, 1 - odds), (after - 1) * ~ends, reward, ends)
        return outcomes, np.full(length - 1, 1 / (length - 1)), dice.count(12, 40)
