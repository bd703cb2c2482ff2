"""The record of many lives of one modulator on one task."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from grnm_gym import checks, files


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Result:
    """What `evaluate` measured.

    Attributes:
        task: The task's name.
        modulator: The modulator's name, with its version if it is a shipped one.
        seeds: (runs,) Each life's seed, for its agent and for its env's first reset.
        scores: (runs,) Higher is better; -inf where the learner diverged.
        returns: (runs, episodes) NaN from the episode in which a learner diverged.
        lengths: (runs, episodes) Steps in each episode.
        greedy_scores: (runs,) The score of the greedy policy after learning, if it was tested.
            Where the task's score is a function, which expects a whole life, the mean return.
        steps: The steps in a life, if it was counted in those. The columns of `returns` and
            `lengths` are then 100 equal parts of it, each with the mean that its steps are
            credited with, and a life that diverged has NaN returns throughout.
    """

    task: str
    modulator: str
    seeds: np.ndarray
    scores: np.ndarray
    returns: np.ndarray
    lengths: np.ndarray
    greedy_scores: np.ndarray | None = None
    steps: int | None = None
    _replay: Callable[[int], Any] | None = None

    def agent(self, life: int = 0) -> Any:
        """The trained agent of a life, such as the best: `result.agent(result.scores.argmax())`.

        Agents are not kept, so the life is run again from its seed.
        """
        place = checks.whole("life", life, 0, len(self.seeds) - 1)
        if self._replay is None:
            raise ValueError("there is no agent in a result of run=, or in one that was pickled")
        if self.scores[place] == -np.inf:
            raise checks.DivergenceError(f"the learner diverged in life {place}")
        return self._replay(int(self.seeds[place]))

    @property
    def mean(self) -> float:
        """The mean score."""
        return float(self.scores.mean())

    @property
    def diverged(self) -> int:
        """In how many lives the learner diverged."""
        return int(np.isneginf(self.scores).sum())

    @classmethod
    def joined(cls, parts: Sequence[Result]) -> Result:
        """One result with the lives of all the parts, in order."""
        names = [name for name, value in vars(parts[0]).items() if isinstance(value, np.ndarray)]
        arrays: Any = {name: np.concatenate([getattr(p, name) for p in parts]) for name in names}
        return dataclasses.replace(parts[0], **arrays)

    def to_dict(self) -> dict[str, Any]:
        """Everything as JSON values, with None for what is not finite."""
        own = {k: value for k, value in self.__getstate__().items() if k != "steps" or value}
        return files.as_json({"mean": self.mean, "diverged": self.diverged, **own})

    def __getstate__(self) -> dict[str, Any]:
        # A replay holds the user's functions, which may be lambdas.
        return {name: value for name, value in vars(self).items() if name != "_replay"}

    def __repr__(self) -> str:
        return (
            f"<{self.modulator} on {self.task}: mean {self.mean:.4g} over {len(self.scores)} runs>"
        )
