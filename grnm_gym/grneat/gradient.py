"""An evolution strategy for fitness that is mostly noise."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from grnm_gym import checks
from grnm_gym.grneat.cmaes import Vector, VectorOptimizer, finite_array


class MirroredES(VectorOptimizer):
    """Climb a gradient that is estimated from pairs of opposite steps (Salimans et al. 2017).

    CMA-ES jumps to the better half of each generation, so noise keeps its mean astray. This takes
    small steps at a fixed spread, and its answer is a running average of where it has been.

    Args:
        start: The first mean.
        sigma: The spread of the candidates around the mean.
        population: Candidates in a generation; an even number.
        rate: The largest expected step, in sigmas, reached when the fitness has no noise.
        memory: About how many generations the answer averages over.
        seed: One seed gives one search.
    """

    def __init__(
        self,
        start: ArrayLike,
        sigma: float,
        population: int,
        rate: float = 1.0,
        memory: int = 50,
        seed: int = 0,
    ) -> None:
        super().__init__(start, sigma, seed)
        self.population = checks.whole("population", population, 4, checks.MAX_POPULATION)
        if population % 2:
            raise ValueError(f"population must be even, to form pairs, not {population}")
        self.rate, self.memory = checks.positive("rate", rate), checks.whole("memory", memory)
        self.average = self.mean.copy()

    def settings(self) -> dict[str, Any]:
        own = {name: getattr(self, name) for name in ("population", "rate", "memory", "seed")}
        return {"optimizer": "mirrored-es"} | own | self._origin

    def finalists(self) -> list[Vector]:
        return [self.average.copy()]

    def _propose(self) -> list[Vector]:
        generator = np.random.default_rng([self.seed, self.generation])
        self._directions = generator.standard_normal((self.population // 2, len(self.mean)))
        return [
            self.mean + sign * self.sigma * step for step in self._directions for sign in (1, -1)
        ]

    def _learn(self, fitness: Vector) -> None:
        finite = fitness[np.isfinite(fitness)]
        if len(finite):
            fitness = fitness.clip(finite.min(), finite.max())
            gains = fitness[::2] - fitness[1::2]
            size = np.sqrt(np.mean(gains**2)) or 1.0
            gradient = gains @ self._directions / (size * len(gains))
            self.mean = self.mean + self.rate * self.sigma * gradient
        # Early on, the average forgets as fast as the mean travels.
        self.average += (self.mean - self.average) / min(self.memory, 1 + self.generation / 5)

    def _state(self) -> dict[str, Any]:
        return {"mean": self.mean.tolist(), "average": self.average.tolist()}

    def _restore(self, state: dict[str, Any]) -> None:
        self.mean = finite_array("mean", state["mean"], self.mean.shape)
        self.average = finite_array("average", state["average"], self.mean.shape)
