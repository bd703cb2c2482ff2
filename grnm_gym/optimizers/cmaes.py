"""CMA-ES, as in Hansen's tutorial (arXiv 1604.00772), with positive weights only.

It is written here because its state must be plain JSON: a checkpoint is never a pickle.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from grnm_gym import checks
from grnm_gym.optimizers.base import Optimizer, best_first

Vector = NDArray[np.float64]


class VectorOptimizer(Optimizer[Vector]):
    """An optimizer that draws vectors around a mean."""

    def __init__(self, start: ArrayLike, sigma: float, seed: int) -> None:
        super().__init__(seed)
        self.mean = np.array(start, dtype=np.float64)
        if self.mean.ndim != 1 or not np.isfinite(self.mean).all():
            raise ValueError("start must be a vector of finite numbers")
        self.sigma = checks.positive("sigma", sigma)
        self._origin = {"start": self.mean.tolist(), "sigma": self.sigma}

    def encode(self, candidate: Vector) -> Any:
        return candidate.tolist()

    def decode(self, encoded: Any) -> Vector:
        return finite_array("a candidate", encoded, self.mean.shape)


class CMAES(VectorOptimizer):
    """Maximise a function of a vector.

    Args:
        start: The first mean.
        sigma: The first step size: about a quarter of the range in which the optimum may lie.
        population: Candidates in a generation. The default, 4 + 3 ln n, suits a fitness without
            noise; use more for a noisy one.
        seed: One seed gives one search.
    """

    def __init__(
        self, start: ArrayLike, sigma: float, population: int | None = None, seed: int = 0
    ) -> None:
        super().__init__(start, sigma, seed)
        n = checks.whole("the length of start", len(self.mean), high=checks.MAX_CMA_DIMENSIONS)
        if population is None:
            population = 4 + int(3 * math.log(n))
        self.population = checks.whole("population", population, 4, checks.MAX_POPULATION)
        self._covariance = np.eye(n)
        self._sigma_path = np.zeros(n)
        self._covariance_path = np.zeros(n)

    def settings(self) -> dict[str, Any]:
        search = {"optimizer": "cma-es", "population": self.population, "seed": self.seed}
        return search | self._origin

    def report(self) -> dict[str, Any]:
        return {"sigma": self.sigma * math.sqrt(self._covariance.diagonal().mean())}

    def finalists(self) -> list[Vector]:
        # Under noise the mean is a better guess than the luckiest sample.
        return [self.mean.copy(), *super().finalists()]

    def _propose(self) -> list[Vector]:
        variances, axes = np.linalg.eigh(self._covariance)
        root = (axes * np.sqrt(np.maximum(variances, 0))) @ axes.T
        generator = np.random.default_rng([self.seed, self.generation])
        self._normals = generator.standard_normal((self.population, len(self.mean)))
        self._steps = self._normals @ root
        return list(self.mean + self.sigma * self._steps)

    def _learn(self, fitness: Vector) -> None:
        n, parents = len(self.mean), self.population // 2
        weights = math.log((self.population + 1) / 2) - np.log(np.arange(1, parents + 1))
        weights /= weights.sum()
        mu = 1 / float(weights @ weights)
        c_sigma = (mu + 2) / (n + mu + 5)
        damping = 1 + 2 * max(0, math.sqrt((mu - 1) / (n + 1)) - 1) + c_sigma
        c_path = (4 + mu / n) / (n + 4 + 2 * mu / n)
        c_one = 2 / ((n + 1.3) ** 2 + mu)
        c_mu = min(1 - c_one, 2 * (mu - 1.75 + 1 / mu) / ((n + 2) ** 2 + mu))
        expected_norm = math.sqrt(n) * (1 - 1 / (4 * n) + 1 / (21 * n**2))

        chosen = best_first(fitness)[:parents]
        steps = self._steps[chosen]
        step, whitened = weights @ steps, weights @ self._normals[chosen]
        self.mean = self.mean + self.sigma * step

        self._sigma_path *= 1 - c_sigma
        self._sigma_path += math.sqrt(c_sigma * (2 - c_sigma) * mu) * whitened
        length = float(np.linalg.norm(self._sigma_path)) / expected_norm
        self.sigma *= math.exp(min(1, c_sigma / damping * (length - 1)))

        warmed_up = math.sqrt(1 - (1 - c_sigma) ** (2 * self.generation))
        steady = length / warmed_up < 1.4 + 2 / (n + 1)
        self._covariance_path *= 1 - c_path
        self._covariance_path += steady * math.sqrt(c_path * (2 - c_path) * mu) * step
        self._covariance *= 1 - c_one - c_mu + (not steady) * c_one * c_path * (2 - c_path)
        self._covariance += c_one * np.outer(self._covariance_path, self._covariance_path)
        self._covariance += c_mu * (steps.T * weights) @ steps

    def _state(self) -> dict[str, Any]:
        return {
            "mean": self.mean.tolist(),
            "sigma": self.sigma,
            "covariance": self._covariance.tolist(),
            "sigma_path": self._sigma_path.tolist(),
            "covariance_path": self._covariance_path.tolist(),
        }

    def _restore(self, state: dict[str, Any]) -> None:
        shape = self.mean.shape
        self.mean = finite_array("mean", state["mean"], shape)
        self.sigma = checks.real("sigma", state["sigma"], low=0)
        self._covariance = finite_array("covariance", state["covariance"], shape * 2)
        self._sigma_path = finite_array("sigma_path", state["sigma_path"], shape)
        self._covariance_path = finite_array("covariance_path", state["covariance_path"], shape)


def finite_array(name: str, values: Any, shape: tuple[int, ...]) -> Vector:
    """Check a saved array."""
    array = np.array(values, dtype=np.float64)
    if array.shape != shape or not np.isfinite(array).all():
        raise ValueError(f"{name} must hold finite numbers of shape {shape}")
    return array
