"""Tasks over a table of states, and the family of random graphs."""

from typing import Any

import numpy as np
from gymnasium import spaces

from grnm_gym.compiled.jit import Record, inlined
from grnm_gym.compiled.streams import below, random
from grnm_gym.envs.catalogue import Protocol
from grnm_gym.envs.dynamics import Dynamics
from grnm_gym.envs.families.base import Dice, GeneratedEnv, begin_episode, disturbed

# The columns of the world, which has a row per phase, state and move.
NEXT, REWARD, ENDS, START = range(4)


@inlined
def start(walker: Record, table: np.ndarray) -> None:
    begin_episode(walker)
    walker.at = int(table[below(walker, walker.starts), START])


@inlined
def step(walker: Record, action: int, table: np.ndarray) -> tuple[float, bool]:
    if walker.slip and random(walker) < walker.slip:
        action = walker.first_slip + below(walker, walker.moves - walker.first_slip)
    row = (walker.changed * walker.states + walker.at) * walker.moves + action
    walker.at = int(table[row, NEXT])
    return disturbed(walker, table[row, REWARD]), table[row, ENDS] != 0


@inlined
def observe(walker: Record) -> int:
    return walker.at


class TableEnv(GeneratedEnv):
    """A task given by its table of outcomes.

    Args:
        phases: (next state, reward, ends) for each state and move; a second array of them if the
            task changes. Moves past the agent's actions happen only by slipping.
        starts: The states that an episode may start in.
        actions: How many of the moves the agent chooses from.
        slip: The chance that a random move, from `first_slip` on, replaces the action.
        first_slip: 0 to slip in any direction, or `actions` for moves such as a gust of wind.
    """

    def __init__(
        self,
        phases: list[np.ndarray],
        starts: np.ndarray,
        actions: int,
        protocol: Protocol,
        slip: float = 0.0,
        first_slip: int = 0,
        **disturbances: Any,
    ) -> None:
        states, moves, _ = phases[0].shape
        table = np.zeros((len(phases) * states * moves, 4))
        table[:, :START] = np.reshape(phases, (-1, START))
        table[: len(starts), START] = starts
        sizes = {"states": states, "moves": moves, "starts": len(starts), "first_slip": first_slip}
        costs = np.mean(table[:, REWARD] < 0)
        super().__init__(
            Dynamics(start, step, observe),
            {"at": 0, "slip": float(slip), **sizes},
            spaces.Discrete(states),
            actions,
            protocol,
            None if 0.4 < costs < 0.7 else bool(costs > 0.5),
            table,
            changes=len(phases) > 1,
            **disturbances,
        )


class RandomGraph(TableEnv):
    """States in layers with random links and rewards: short, noisy episodes, or an endless walk."""

    def __init__(self, seed: int, changes: bool = False) -> None:
        dice = Dice(seed)
        depth, width, actions = dice.count(2, 12), dice.count(2, 24), dice.pick(2, 2, 3, 4)
        endless, slip = dice.chance(0.25), dice.pick(0.0, dice.between(0.1, 0.7))
        shape = (depth * width, actions + 4)
        layer = np.arange(depth).repeat(width)[:, None]
        rewarded = layer == depth - 1 if dice.chance(0.5) else dice.random.random(shape) < 0.4
        table = np.zeros((*shape, 3))
        table[..., NEXT] = (layer + 1) % depth * width + dice.random.integers(width, size=shape)
        table[..., ENDS] = (
            0 if endless else (layer == depth - 1) | (dice.random.random(shape) < 0.1)
        )
        phases, offset = [table.copy() for _ in range(1 + changes)], dice.pick(0.0, 0.0, 0.7, -0.7)
        for phase in phases:
            phase[..., REWARD] = rewarded * dice.random.uniform(offset - 1, offset + 1, shape)
        max_steps = dice.count(50, 300) if endless else depth
        episodes = np.clip(dice.scale(2000, 12_000) / max_steps, 20, 1500)
        super().__init__(
            phases,
            np.arange(width if dice.chance(0.7) else 1),
            actions,
            Protocol(int(episodes), max_steps),
            slip,
            first_slip=actions,
            reward_noise=dice.pick(0.0, dice.scale(0.1, 1.0)),
        )
