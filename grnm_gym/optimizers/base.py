"""What every optimizer has in common: ask, tell, and a state of plain JSON values."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from grnm_gym import checks


def as_fitness(values: ArrayLike, count: int) -> NDArray[np.float64]:
    """Return one float per candidate. NaN becomes -inf, the worst."""
    fitness = np.asarray(values)
    if fitness.shape != (count,) or fitness.dtype.kind not in "biuf":
        raise ValueError(
            f"expected one number for each of the {count} candidates, "
            f"not {fitness.dtype} values of shape {fitness.shape}"
        )
    return np.where(np.isnan(fitness), -np.inf, fitness).astype(np.float64)


def best_first(fitness: NDArray[np.float64]) -> NDArray[np.intp]:
    """Return the indices from best to worst. Of equals, the earlier comes first."""
    return np.argsort(-fitness, kind="stable")


def ranks(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return ranks from 1, for the lowest; equals share theirs. (SciPy's takes 1 s to import.)"""
    ordered = np.sort(values)
    return (ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right") + 1) / 2


class Optimizer[Candidate](ABC):
    """An optimizer that maximises. Call `ask` and `tell` in turn.

    Attributes:
        generation: How many generations have been told.
        best: The fittest candidate of the last one; None before the first.
        population: How many candidates a generation has.
    """

    population: int

    def __init__(self, seed: int) -> None:
        self.seed = checks.seed(seed)
        self.generation = 0
        self.best: Candidate | None = None
        self._asked: list[Candidate] | None = None

    def ask(self) -> list[Candidate]:
        """Return the next generation's candidates."""
        if self._asked is not None:
            raise RuntimeError("ask() was called twice; tell() the last candidates' fitness first")
        self._asked = self._propose()
        return list(self._asked)

    def tell(self, fitness: ArrayLike) -> None:
        """Take the asked candidates' fitness, in order. Higher is better; NaN is worst."""
        if self._asked is None:
            raise RuntimeError("tell() needs candidates; call ask() first")
        values = as_fitness(fitness, len(self._asked))
        self.best = self._asked[int(values.argmax())]
        self.generation += 1
        self._asked = None
        self._learn(values)

    def state(self) -> dict[str, Any]:
        """Return all that has changed since construction, as JSON values."""
        best = None if self.best is None else self.encode(self.best)
        return {"generation": self.generation, "best": best, **self._state()}

    def restore(self, state: dict[str, Any]) -> None:
        """Continue from the `state()` of an optimizer that has the same settings."""
        self.generation = checks.whole("generation", state["generation"], 0)
        self.best = None if state["best"] is None else self.decode(state["best"])
        self._asked = None
        self._restore(state)

    def report(self) -> dict[str, Any]:
        """Return what a log should say about the generation that is being asked."""
        return {}

    def finalists(self) -> list[Candidate]:
        """Return the candidates that deserve a closer look, if the search ends now."""
        return [] if self.best is None else [self.best]

    @abstractmethod
    def settings(self) -> dict[str, Any]:
        """Return the JSON values that determine the search. A resume must have the same."""

    @abstractmethod
    def encode(self, candidate: Candidate) -> Any:
        """Return a candidate as JSON values."""

    @abstractmethod
    def decode(self, encoded: Any) -> Candidate:
        """Check and convert what `encode` returned."""

    @abstractmethod
    def _propose(self) -> list[Candidate]: ...

    @abstractmethod
    def _learn(self, fitness: NDArray[np.float64]) -> None: ...

    @abstractmethod
    def _state(self) -> dict[str, Any]: ...

    @abstractmethod
    def _restore(self, state: dict[str, Any]) -> None: ...
