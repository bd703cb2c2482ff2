"""Evolution strategies for fitness that is mostly noise."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from grnm_gym import checks
from grnm_gym.optimizers.cmaes import Vector, VectorOptimizer, finite_array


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
        halving: After this many generations the rate is a half, after twice as many a third.
        pull: The share of its way back to `start` that the mean goes, per unit of rate. It keeps
            numbers that do not matter from wandering.
        steps: A linear function from standard noise to a step. By default the noise itself.
    """

    def __init__(
        self,
        start: ArrayLike,
        sigma: float,
        population: int,
        rate: float = 1.0,
        memory: int = 50,
        seed: int = 0,
        halving: int | None = None,
        pull: float = 0.0,
        steps: Callable[[Vector], Vector] = np.asarray,
    ) -> None:
        super().__init__(start, sigma, seed)
        self.population = checks.whole("population", population, 4, checks.MAX_POPULATION)
        if population % 2:
            raise ValueError(f"population must be even, to form pairs, not {population}")
        self.rate, self.memory = checks.positive("rate", rate), checks.whole("memory", memory)
        self.halving = None if halving is None else checks.whole("halving", halving)
        self.pull = checks.real("pull", pull, 0, 1)
        self._start, self.average, self._steps = self.mean.copy(), self.mean.copy(), steps

    def settings(self) -> dict[str, Any]:
        own = {name: getattr(self, name) for name in ("population", "rate", "memory", "seed")}
        own |= {name: value for name in ("halving", "pull") if (value := getattr(self, name))}
        return {"optimizer": "mirrored-es"} | own | self._origin

    def finalists(self) -> list[Vector]:
        return [self.average.copy()]

    def _propose(self) -> list[Vector]:
        generator = np.random.default_rng([self.seed, self.generation])
        self._directions = generator.standard_normal((self.population // 2, len(self.mean)))
        steps = map(self._steps, self._directions)
        return [self.mean + sign * self.sigma * step for step in steps for sign in (1, -1)]

    def _learn(self, fitness: Vector) -> None:
        finite = fitness[np.isfinite(fitness)]
        if len(finite):
            fitness = fitness.clip(finite.min(), finite.max())
            gains = fitness[::2] - fitness[1::2]
            size = np.sqrt(np.mean(gains**2)) or 1.0
            gradient = gains @ self._directions / (size * len(gains))
            rate = self.rate / (1 + self.generation / (self.halving or np.inf))
            self.mean = self.mean + rate * self.sigma * self._steps(gradient)
            self.mean += rate * self.pull * (self._start - self.mean)
        # Early on, the average forgets as fast as the mean travels.
        self.average += (self.mean - self.average) / min(self.memory, 1 + self.generation / 5)

    def _state(self) -> dict[str, Any]:
        return {"mean": self.mean.tolist(), "average": self.average.tolist()}

    def _restore(self, state: dict[str, Any]) -> None:
        self.mean = finite_array("mean", state["mean"], self.mean.shape)
        self.average = finite_array("average", state["average"], self.mean.shape)


class InTurns(VectorOptimizer):
    """Search a vector's parts in turn, so that no part is credited with another's effects.

    Args:
        parts: A new optimizer for each. While one varies, the others stand at their best so far.
        turns: The parts' numbers, in the order that repeats. By default each once.
    """

    def __init__(self, parts: Sequence[MirroredES], turns: Sequence[int] = ()) -> None:
        super().__init__(np.concatenate([part.mean for part in parts]), 1.0, parts[0].seed)
        self._parts, self.population = parts, parts[0].population
        self._turns = turns or range(len(parts))

    def part_of(self, generation: int) -> int:
        """The part that a generation varies, with generations counted from 0."""
        return self._turns[generation % len(self._turns)]

    def settings(self) -> dict[str, Any]:
        return self._parts[0].settings() | {"start": self._origin["start"]}

    def finalists(self) -> list[Vector]:
        return [np.concatenate([part.average for part in self._parts])]

    def _propose(self) -> list[Vector]:
        turn, bests = self.part_of(self.generation), [part.average for part in self._parts]
        return [
            np.concatenate([*bests[:turn], each, *bests[turn + 1 :]])
            for each in self._parts[turn].ask()
        ]

    def _learn(self, fitness: Vector) -> None:
        self._parts[self.part_of(self.generation - 1)].tell(fitness)

    def _state(self) -> dict[str, Any]:
        return {"parts": [part.state() for part in self._parts]}

    def _restore(self, state: dict[str, Any]) -> None:
        for part, saved in zip(self._parts, state["parts"], strict=True):
            part.restore(saved)
