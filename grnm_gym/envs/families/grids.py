"""The family of random grids: walls, slip, wind, hazards, decoys, keys and changes in mid-life."""

import dataclasses

import numpy as np

from grnm_gym import checks
from grnm_gym.envs.catalogue import Protocol
from grnm_gym.envs.families.base import Dice
from grnm_gym.envs.families.graphs import ENDS, NEXT, REWARD, TableEnv
from grnm_gym.envs.layout import GOAL, OPEN, WALL, shortest_path
from grnm_gym.envs.moves import DOWN, heading

HAZARD, DECOY, KEY = 3, 4, 5
CHANGES = ("blocked", "shortcut", "goal moves", "controls turn")


@dataclasses.dataclass
class Rewards:
    """What each event pays, and what a hazard does: "ends", "restarts" or "hurts"."""

    step: float
    goal: float
    hazard: float
    hazard_effect: str
    bump: float = 0.0
    decoy: float = 0.0


class RandomGrid(TableEnv):
    """A grid world. Some have several rooms, each with its own goal, or a key to fetch first.

    Args:
        seed: Decides the task.
        changes: True for a change of the first three kinds in `CHANGES`, or one by name.
    """

    plain = False

    def __init__(self, seed: int, changes: bool | str = False) -> None:
        dice = Dice(seed)
        change = dice.pick(*CHANGES[:3]) if changes is True else changes
        if change:
            checks.one_of("change", change, CHANGES)
        slip = 0.0
        if not (change or self.plain):
            slip = dice.pick(0.0, 0.0, dice.between(0.05, 0.3), dice.between(0.3, 0.75))
        errands = not change and slip < 0.3 and dice.chance(0.35)
        rooms, keyed = (dice.count(2, 8), dice.chance(0.7)) if errands else (1, False)
        side = 6 if errands or slip > 0.3 else 13
        shape = (dice.count(5 if change else 3, side), dice.count(4, side + 1))
        hazards = (
            0.0 if change else dice.pick(0.0, dice.between(0.05, 0.25), dice.between(0.05, 0.25))
        )
        style = "costs" if self.plain else dice.pick("costs", "costs", "sparse", "sparse", "mixed")
        rewards = _rewards(dice, style)
        layouts, start, distance = _layouts(dice, shape, rooms, keyed, hazards, rewards, change)

        phases = [_outcomes(cells, start, keyed, rewards) for cells in layouts]
        if change == "controls turn":
            phases[1][:, :4] = phases[1][:, [2, 3, 1, 0]]
        windy = 0 < slip < 0.3 and dice.chance(0.4)
        anywhere = not change and dice.chance(0.7 if errands else 0.15)
        places = (layouts[0] == OPEN) & (
            anywhere or np.arange(layouts[0][0].size).reshape(shape) == start
        )
        starts = np.flatnonzero(places)

        # A life is long enough to try each state's actions from a few to some dozens of times.
        length = 1.5 * distance * (1 + keyed) / (1 - slip)
        steps = len(phases[0]) * dice.scale(8, 120) * (1 + 12 * slip) * (1 + bool(change))
        episodes = int(np.clip(min(steps, 14_000) / length, 20, 1200))
        # With nothing to lose, every episode pays the same and only its length tells.
        fatal = hazards > 0 and (rewards.hazard or rewards.hazard_effect == "ends")
        score = "return" if rewards.step or rewards.decoy or fatal else "steps"
        max_steps = int(np.clip(length * dice.scale(6, 60), 50, 2000))
        noise = dice.pick(0.0, 0.0, 0.0, dice.between(0.3, 2.0))
        super().__init__(
            [phase[:, : 4 + windy] for phase in phases],
            starts,
            4,
            Protocol(episodes, min(max_steps, 100_000 // episodes), score=score),
            slip,
            first_slip=4 * windy,
            reward_noise=0.0 if self.plain else abs(rewards.step) * noise,
        )


class PlainGrid(RandomGrid):
    """A grid as textbooks have them: every step costs, and nothing is left to chance."""

    plain = True


def _rewards(dice: Dice, style: str) -> Rewards:
    if style == "costs":
        effect = dice.pick("ends", "restarts", "restarts", "hurts")
        hazard = -dice.scale(60, 200) if effect == "ends" else -dice.scale(5, 150)
        bump = dice.pick(0.0, 0.0, -dice.scale(2, 12))
        return Rewards(-1.0, dice.pick(0.0, dice.scale(3, 40)), hazard, effect, bump)
    decoy = dice.pick(0.0, 0.0, 0.0, dice.between(0.1, 0.4))
    if style == "sparse":
        effect = dice.pick("ends", "ends", "ends", "restarts")
        return Rewards(0.0, 1.0, dice.pick(0.0, 0.0, 0.0, -1.0), effect, decoy=decoy)
    return Rewards(-dice.scale(0.003, 0.04), 1.0, -1.0, dice.pick("ends", "hurts"), decoy=decoy)


def _layouts(
    dice: Dice,
    shape: tuple[int, int],
    rooms: int,
    keyed: bool,
    hazards: float,
    rewards: Rewards,
    change: bool | str,
) -> tuple[list[np.ndarray], int, float]:
    """Each phase's (rooms, rows, columns) cells, the start's place, and a path's usual length."""
    walls = 0.0 if change in ("blocked", "shortcut") else dice.pick(0.0, dice.between(0.05, 0.25))
    while True:
        chances = [1 - walls - hazards, walls, hazards]
        ground = dice.random.choice([OPEN, WALL, HAZARD], shape, p=chances)
        free = dice.random.permutation(np.flatnonzero(ground == OPEN))
        if len(free) < 6:
            continue
        start, phases = int(free[0]), [np.repeat(ground[None], rooms, 0)]
        for room in phases[0]:
            goal, key, decoy = dice.random.choice(free[1:], 3, replace=False)
            room.flat[goal] = GOAL
            room.flat[key] = KEY if keyed else OPEN
            room.flat[decoy] = DECOY if rewards.decoy else OPEN
        if change:
            phases = _changed(dice, phases[0], start, change)
        paths = [
            _distance(room, start, target)
            for phase in phases
            for room in phase
            for target in (GOAL, KEY)[: 1 + keyed]
        ]
        least = 1 if rooms > 1 else sum(shape) // 3 + 1
        differs = change not in ("blocked", "shortcut") or abs(paths[0] - paths[1]) >= 2
        if min(paths) >= least and differs:
            return phases, start, float(np.mean(paths))


def _changed(dice: Dice, before: np.ndarray, start: int, change: bool | str) -> list[np.ndarray]:
    after = before.copy()
    if change == "goal moves":
        after[after == GOAL] = OPEN
        after.flat[dice.random.choice(np.flatnonzero(before == OPEN))] = GOAL
    elif change != "controls turn":
        row = dice.random.integers(1, before.shape[1] - 1)
        near, far = dice.random.permutation(before.shape[2])[:2]
        before[0, row] = after[0, row] = WALL
        before[0, row, far] = after[0, row, far] = OPEN
        (before if change == "blocked" else after)[0, row, near] = OPEN
    return [before, after]


def _distance(cells: np.ndarray, start: int, target: int) -> int:
    """The fewest safe moves to the target, or 0 if there is no way."""
    if cells.flat[start] != OPEN:
        return 0
    plain = np.where(np.isin(cells, (WALL, HAZARD, DECOY)), WALL, OPEN)
    plain[cells == target] = GOAL
    return shortest_path(plain, divmod(start, cells.shape[1])) or 0


def _outcomes(cells: np.ndarray, start: int, keyed: bool, rewards: Rewards) -> np.ndarray:
    """(next state, reward, ends) for each state, and for the four moves and a gust."""
    holding, room, row, column = np.indices((1 + keyed, *cells.shape)).reshape(4, -1)
    _, rows, columns = cells.shape
    table = np.zeros((len(row), 5, 3))
    for move, (right, up) in enumerate(map(heading, (*range(4), DOWN))):
        to_row, to_column = (row - up).clip(0, rows - 1), (column + right).clip(0, columns - 1)
        here, there = row * columns + column, to_row * columns + to_column
        there = np.where(cells[room, to_row, to_column] == WALL, here, there)
        cell = cells.reshape(len(cells), -1)[room, there]
        arrived, hurt = (cell == GOAL) & (holding == keyed), cell == HAZARD
        table[:, move, REWARD] = (
            rewards.step
            + rewards.goal * arrived
            + rewards.hazard * hurt
            + rewards.bump * (there == here)
            + rewards.decoy * (cell == DECOY)
        )
        table[:, move, ENDS] = (
            arrived | (cell == DECOY) | (hurt & (rewards.hazard_effect == "ends"))
        )
        there = np.where(hurt & (rewards.hazard_effect == "restarts"), start, there)
        table[:, move, NEXT] = (
            (holding | (cell == KEY)) * len(cells) + room
        ) * rows * columns + there
    return table
