"""Families of tasks that never terminate, or do so at once: stock, queues, bandits and more."""

from typing import Any

import numpy as np

from grnm_gym.envs.families.base import Dice
from grnm_gym.envs.families.tables import GeneratedTable, only_first, table_of


class RandomStock(GeneratedTable):
    """Order stock against Poisson demand, at a cost for ordering, holding and running out."""

    def draw_table(self, dice: Dice) -> tuple[np.ndarray, np.ndarray, int]:
        actions = dice.pick(4, 8, dice.count(13, 16))
        room = actions - 1 + dice.pick(0, dice.count(1, 20))
        stock, order, demand = np.ix_(range(room + 1), range(actions), range(actions + 2))
        rate = dice.between(0.15, 0.5) * actions
        chances = np.cumprod(np.where(demand, rate / np.maximum(demand, 1), 1.0), axis=2)
        bought = np.minimum(order, room - stock)
        sold = np.minimum(stock + bought, demand)
        left = stock + bought - sold
        cost = dice.pick(0, dice.scale(1, 10)) * (bought > 0) + bought + dice.scale(0.1, 1) * left
        reward = dice.scale(2.5, 8) * (sold - dice.pick(0, demand)) - cost
        return (
            table_of(chances / chances.sum(), left, reward),
            only_first(room + 1),
            dice.count(15, 300),
        )


class RandomQueue(GeneratedTable):
    """Choose how fast to serve a queue. Speed costs, and so do waiting and lost customers."""

    def draw_table(self, dice: Dice) -> tuple[np.ndarray, np.ndarray, int]:
        room, speeds, arrives = dice.count(6, 60), dice.pick(2, 3, 4), dice.between(0.2, 0.6)
        axes: list[Any] = [range(room + 1), np.linspace(0, 1, speeds), [-1, 0, 1]]
        waiting, speed, change = np.ix_(*axes)
        leaves = dice.between(0.0, 0.3) + speed * dice.between(0.5, 0.7)
        down, up = leaves * (1 - arrives), arrives * (1 - leaves)
        chances = np.concatenate([down, 1 - down - up, up], axis=2)
        cost = dice.scale(1, 15) * speed ** dice.between(1, 2) + dice.scale(0.1, 1) * waiting
        cost = cost + dice.scale(1, 30) * (waiting + change > room)
        following = np.clip(waiting + change, 0, room)
        return table_of(chances, following, -cost), only_first(room + 1), dice.count(50, 1000)


class RandomUpkeep(GeneratedTable):
    """Run, mend or replace a machine that wears out, earns less, and may break."""

    def draw_table(self, dice: Dice) -> tuple[np.ndarray, np.ndarray, int]:
        levels, actions, wears = dice.count(4, 40), dice.pick(2, 3), dice.between(0.2, 1.0)
        mended = [np.arange(levels), np.zeros(levels), np.arange(levels) // 2][:actions]
        level = np.transpose(mended)[..., None]
        worn = (level / (levels - 1)) ** dice.between(1, 3)
        breaks = dice.pick(0.0, dice.scale(0.05, 0.6)) * worn
        chances = np.concatenate([(1 - breaks) * (1 - wears), (1 - breaks) * wears, breaks], axis=2)
        price = dice.scale(0.5, 8) * np.array([0, 1, dice.between(0.2, 0.8)])[:actions, None]
        reward = dice.pick(0, 1) - dice.scale(0.5, 3) * worn - price - [0, 0, dice.scale(2, 30)]
        following = np.minimum(level + np.array([0, 1, 0]), levels - 1) * [1, 1, 0]
        return table_of(chances, following, reward), only_first(levels), dice.count(30, 500)


class RandomBandit(GeneratedTable):
    """Arms that pay a fixed sum, a noisy one, or all or nothing; in one context or in many."""

    def draw_table(self, dice: Dice) -> tuple[np.ndarray, np.ndarray, int]:
        arms = dice.pick(2, 3, 4, 4, 5, 8, 8, 14, 16, dice.pick(16, 128, 256))
        contexts = dice.pick(1, dice.count(2, 400 // max(arms, 8) + 2))
        means = dice.random.random((contexts, arms, 1)) ** dice.scale(0.5, 3)
        if dice.chance(0.4):
            means = dice.scale(0.2, 1) * means
            chances, reward = np.concatenate([1 - means, means], axis=2), np.array([0.0, 1.0])
        else:
            spread = dice.pick(0.0, dice.scale(0.05, 1.0)) * dice.random.uniform(
                0.3, 1, means.shape
            )
            chances, reward = np.array([1, 4, 1]) / 6, means + spread * [-1.7, 0, 1.7]
        ends = contexts > 1 or dice.chance(0.7)
        horizon = 1 if ends else dice.count(20, 1000)
        return table_of(chances, 0, reward, ends), np.full(contexts, 1 / contexts), horizon


class RandomProcess(GeneratedTable):
    """Random links and rewards among states, to be walked for ever."""

    def draw_table(self, dice: Dice) -> tuple[np.ndarray, np.ndarray, int]:
        states, actions = dice.count(5, 200), dice.pick(2, 3, 4, 4, 6, 8)
        shape, reach = (states, actions, dice.pick(1, 2, 3, 5)), dice.pick(3, states)
        chances = dice.random.dirichlet(np.ones(shape[2]), shape[:2])
        moves = dice.random.integers(-reach, reach + 1, shape)
        following = (np.arange(states)[:, None, None] + moves) % states
        paid = dice.random.random(states) < dice.scale(0.05, 1)
        paid[dice.random.integers(states)] = True
        prizes = paid * dice.random.uniform(dice.pick(-1, 0), 1, states)
        reward = prizes[following] - dice.pick(0, 0.3) * dice.random.random((states, actions, 1))
        return table_of(chances, following, reward), only_first(states), dice.count(20, 500)


class RandomReserve(GeneratedTable):
    """Draw on a reserve that grows with what is left of it, at prices that go by the season."""

    def draw_table(self, dice: Dice) -> tuple[np.ndarray, np.ndarray, int]:
        room, actions = dice.count(12, 60), dice.pick(2, 3, 4, 6, 8, 12)
        seasons = self.columns = 3 if self.tiles else dice.pick(1, 1, 3)
        axes: list[Any] = [range(room + 1), range(seasons), np.linspace(0, 1, actions), [0, 1]]
        stock, season, share, rounds_up = np.ix_(*axes)
        taken = np.minimum(stock, np.round(share * dice.between(0.1, 0.5) * room))
        left = stock - taken
        growth = dice.scale(0.1, 0.8) * left * (1 - dice.pick(0, 1, 1) * left / room)
        grown = left + growth + dice.pick(0, 0, 0.01 * room)
        up = dice.pick(grown % 1, np.round(grown % 1))
        following = np.minimum(grown // 1 + rounds_up, room) * seasons + (season + 1) % seasons
        reward = dice.random.uniform(0.5, 1, season.shape) * taken ** dice.pick(0.5, 1)
        outcomes = table_of(np.where(rounds_up, up, 1 - up), following, reward)
        first = dice.pick(room, room // 2) * seasons
        return outcomes, np.roll(only_first(len(outcomes)), first), dice.count(30, 400)


class TiledReserve(RandomReserve):
    """The same, seen through tiles."""

    tiles = 10


class RandomCircuit(GeneratedTable):
    """A grid whose goal leads back to the start, with traps that cost."""

    def draw_table(self, dice: Dice) -> tuple[np.ndarray, np.ndarray, int]:
        height, width = dice.count(3, 9), dice.count(3, 10)
        cells, slip = height * width, dice.pick(0.0, 0.0, dice.between(0.05, 0.4))
        row, column = np.divmod(np.arange(cells)[:, None, None], width)
        down, right = np.array([[0, 0, 1, -1], [1, -1, 0, 0]])
        cell = np.clip(row + down, 0, height - 1) * width + np.clip(column + right, 0, width - 1)
        goal = dice.pick(cells - 1, int(dice.random.integers(cells // 2, cells)))
        traps = dice.random.random(cells) < dice.pick(0, 0.1)
        traps[[0, goal]] = False
        reward = (cell == goal) - dice.scale(0.1, 3) * traps[cell] - dice.pick(0, 0, 1, 0.02)
        chances = (1 - slip) * np.eye(4) + slip / 4
        outcomes = table_of(chances, np.where(cell == goal, 0, cell), reward)
        return outcomes, only_first(cells), dice.count(60, 500)


class RandomLock(GeneratedTable):
    """A prize at the end of a chain, where a wrong action leads back and may pay a little."""

    def draw_table(self, dice: Dice) -> tuple[np.ndarray, np.ndarray, int]:
        actions = dice.pick(2, 2, 3, 4)
        length, slip = dice.count(4, 32 // actions), dice.pick(0.0, dice.between(0.05, 0.3))
        place, action, slipped = np.ix_(range(length), range(actions), [0, 1])
        right = (action == dice.random.integers(actions, size=place.shape)) & (slipped == 0)
        wins = right & (place == length - 1)
        back = np.maximum(place - dice.pick(1, 2, length), 0)
        lure = dice.pick(0.0, dice.scale(0.02, 0.4) / length)
        reward = wins + lure * (~right & (place <= dice.pick(0, length)))
        ends = wins & dice.chance(0.4) & (lure == 0)
        following = np.where(right, (place + 1) % length, back)
        outcomes = table_of(np.array([1 - slip, slip]), following, reward, ends)
        return outcomes, only_first(length), length * dice.count(3, 20)
