"""What the families of tables share: noise, offsets, the length of a life and the best score."""

import math
from typing import Any

import numpy as np

from grnm_gym.envs.catalogue import Protocol
from grnm_gym.envs.families.base import Dice
from grnm_gym.envs.tabular import CHANCE, ENDS, REWARD, TabularEnv, best_return


class GeneratedTable(TabularEnv):
    """One task of a family of tables. Its protocol holds its best score, which is exact.

    A life has from 1,000 to a million steps, and mostly under 40,000. If every step
    terminates or none does, its rewards may be offset by up to ±100.
    """

    tiles: int | None = None  # if set, the states are observed as places on a plane
    columns = 1  # of that plane

    def __init__(self, seed: int, changes: bool = False) -> None:
        if changes:
            raise ValueError(f"a {type(self).__name__} does not change in mid-life")
        dice = Dice(seed)
        outcomes, starts, horizon = self.draw_table(dice)
        live = outcomes[..., REWARD][outcomes[..., CHANCE] > 0]
        noise = dice.pick(0.0, 0.0, dice.scale(0.1, 2.0)) * live.std()
        ends = outcomes[..., ENDS][outcomes[..., CHANCE] > 0]
        if ends.all() or not ends.any():
            outcomes[..., REWARD] += dice.pick(*[0] * 5, -live.mean(), dice.between(-100, 100))
        band = dice.random.choice(3, p=[0.97, 0.027, 0.003])
        steps = dice.scale(*[(1e3, 4e4), (4e4, 2e5), (2e5, 1e6)][band])
        if not ends.any() and dice.chance(0.2):
            horizon = int(steps)  # one endless episode
        best = best_return(outcomes, starts, horizon)
        protocol = Protocol(math.ceil(steps / horizon), horizon, best=best)
        super().__init__(outcomes, starts, protocol, noise, columns=self.tiles and self.columns)
        costs = np.mean(outcomes[..., REWARD][outcomes[..., CHANCE] > 0] < 0)
        self.costly = None if 0.4 < costs < 0.7 else bool(costs > 0.5)

    def draw_table(self, dice: Dice) -> tuple[np.ndarray, np.ndarray, int]:
        """The outcomes, each state's chance of being the first, and the step cap."""
        raise NotImplementedError


def table_of(chance: Any, following: Any, reward: Any, ends: Any = 0.0) -> np.ndarray:
    """The outcomes, from arrays that broadcast to (..., actions, branches)."""
    outcomes = np.stack(np.broadcast_arrays(chance, following, reward, ends), axis=-1, dtype=float)
    return outcomes.reshape(-1, *outcomes.shape[-3:])


def only_first(states: int) -> np.ndarray:
    """Starts that are all in state 0."""
    return 1.0 * (np.arange(states) == 0)
