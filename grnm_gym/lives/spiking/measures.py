"""What a population of spiking agents did, and the measures of exploration that follow from it."""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import entr

from grnm_gym import checks
from grnm_gym.envs.homeostasis import EFFECTS, PER_RESOURCE, START_LEVEL

DEAD = -1
# The effects that add 2 to energy and to water.
BEST = [PER_RESOURCE - 1, EFFECTS - 1]


@dataclass(frozen=True, eq=False)
class Lives:
    """One life for each agent. Every measure has one value, or one row, for each agent.

    Attributes:
        energy: The net gain in energy.
        water: The net gain in water.
        age: The turns lived.
        effects: (agents, turns), on discrete actions. What each turn's action did, numbered as
            the actions are without shuffling; -1 after death.
        changes: (agents, turns, 2). Each turn's change in energy and in water.
    """

    energy: np.ndarray = field(repr=False)
    water: np.ndarray = field(repr=False)
    age: np.ndarray = field(repr=False)
    effects: np.ndarray | None = field(repr=False)
    changes: np.ndarray | None = field(repr=False)

    @classmethod
    def of(
        cls, bodies: np.ndarray, effects: np.ndarray | None, changes: np.ndarray | None
    ) -> Lives:
        """From the bodies' records at the end."""
        gains = bodies["energy"] - START_LEVEL, bodies["water"] - START_LEVEL
        return cls(*gains, bodies["age"].copy(), effects, changes)

    def __repr__(self) -> str:
        means = (
            f"{name} {getattr(self, name).mean():.0f}" for name in ("energy", "water", "weaker")
        )
        return f"<{len(self.age)} lives, with mean gains: {', '.join(means)}>"

    @property
    def gain(self) -> np.ndarray:
        """The mean of the two gains."""
        return (self.energy + self.water) / 2

    @property
    def weaker(self) -> np.ndarray:
        """The smaller of the two gains. Equal means of energy and water can hide a low one."""
        return np.minimum(self.energy, self.water)

    @property
    def fitness(self) -> np.ndarray:
        """energy + water + age - |energy - water|, which is also the life's return."""
        return 2 * self.weaker + self.age

    @property
    def frequencies(self) -> np.ndarray:
        """(agents, 11). The share of its turns that each agent spent on each effect."""
        effects = self._effects()
        counts = [np.count_nonzero(effects == effect, axis=1) for effect in range(EFFECTS + 1)]
        return np.transpose(counts) / self.age[:, None]

    @property
    def best_share(self) -> np.ndarray:
        """The share of turns on the two +2 actions."""
        return self.frequencies[:, BEST].sum(axis=1)

    @property
    def entropy(self) -> np.ndarray:
        """The entropy of `frequencies` in bits: 1 for the two best alike, 3.46 for all alike."""
        return entr(self.frequencies).sum(axis=1) / np.log(2)

    @property
    def switch_rate(self) -> np.ndarray:
        """The share of turns on which the effect differs from the one before."""
        effects = self._effects()
        switched = (effects[:, 1:] != effects[:, :-1]) & (effects[:, 1:] != DEAD)
        return switched.sum(axis=1) / np.maximum(self.age - 1, 1)

    def income(self, first: int, last: int) -> np.ndarray:
        """Energy plus water gained per turn, from turn `first` up to but not including `last`."""
        if self.changes is None:
            raise ValueError("these lives were not recorded turn by turn")
        checks.whole("last", last, checks.whole("first", first, 0) + 1, self.changes.shape[1])
        return self.changes[:, first:last].sum(axis=(1, 2), dtype=np.float64) / (last - first)

    def _effects(self) -> np.ndarray:
        if self.effects is None:
            raise ValueError("this measure needs recorded lives with discrete actions")
        return self.effects
