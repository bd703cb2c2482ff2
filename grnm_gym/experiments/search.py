"""Run any ask/tell optimizer against any judge, so that the run can be stopped and resumed."""

import contextlib
import math
import time
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from grnm_gym import checks
from grnm_gym.experiments.progress import Listener, show_progress
from grnm_gym.experiments.run_folder import (
    BEST,
    CHECKPOINT,
    VERSION,
    Checkpoint,
    LogRecord,
    RunFolder,
    SettingsChangedError,
    read_checkpoint,
    refuse_changes,
    steady_part,
    unless_held,
)
from grnm_gym.files import FileHeldError, PathLike, as_json, write_document
from grnm_gym.optimizers.base import Optimizer, as_fitness

CHAMPIONS_KEPT = 16

Upgrade = Callable[[Checkpoint, dict[str, Any]], Checkpoint]


class Savable(Protocol):
    """What a search may publish, such as a `Modulator`."""

    def save(self, path: PathLike) -> None:
        """Write it to a file."""


@dataclass(frozen=True)
class Verdict:
    """A judge's answer, where it has more to say than the fitness.

    Attributes:
        fitness: One number per candidate; higher is better.
        log: Further columns for the log. "best" and "median" replace those of the fitness.
    """

    fitness: ArrayLike
    log: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Outcome[Candidate]:
    """What a search found.

    Attributes:
        best: The winner.
        log: One record per generation, ready for `pandas.DataFrame`.
    """

    best: Candidate
    log: list[LogRecord] = field(repr=False)


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped a search. `best` is the best guess after its last whole generation."""

    def __init__(self, message: str, best: Any) -> None:
        super().__init__(message)
        self.best = best


def search[Candidate](
    optimizer: Optimizer[Candidate],
    judge: Callable[[list[Candidate], int], ArrayLike | Verdict],
    *,
    generations: int,
    seconds: float | None = None,
    select: Callable[[list[Candidate]], ArrayLike] | None = None,
    confirm: Callable[[Candidate], Any] | None = None,
    settings: Mapping[str, Any] | Callable[[], Mapping[str, Any]] | None = None,
    upgrade: Upgrade | None = None,
    out: PathLike | None = None,
    resume: bool = False,
    publish: Callable[[Candidate], Savable] | None = None,
    progress: bool | Listener = False,
) -> Outcome[Any]:
    """Ask, judge and tell, until `generations` generations are done.

    Args:
        optimizer: A new optimizer. On a resume it takes the checkpoint's state.
        judge: `(candidates, generation) -> fitness`, with generations counted from 0. For a
            resumed run to equal an unbroken one, it must depend on nothing else.
        generations: How many to run in all. A resume may raise it.
        seconds: Stop sooner, once the generations have taken so long in all.
        select: `(finalists) -> fitness`, on seeds that the judge never used; the highest wins.
            The finalists are the optimizer's, and the last generations' champions. Without it,
            the optimizer's first finalist wins.
        confirm: Has the last word: it takes the winner, and returns it or something else.
        settings: JSON values that determine the judge. A resume refuses any change to them. A
            function that gives them is called again after the first generation, and whatever
            that generation changed is not held against a resume.
        upgrade: `(checkpoint, settings) -> checkpoint`, for one of an older format version.
        out: A folder for the checkpoint, the log and `best.json`, all kept current.
        resume: Continue the run in `out`. If it never finished a generation, start it.
        publish: Turns the best candidate into what is returned, whose `save` writes `best.json`.
        progress: True to show progress on stderr, or a function of each generation's record.

    Raises:
        Interrupted: On Ctrl-C, after at least one generation.
        PermissionError: If another program still holds `best.json` or the checkpoint at the end,
            as it can on Windows. The message names a file beside it that has the new content.
    """
    checks.whole("generations", generations)
    limit = math.inf if seconds is None else checks.positive("seconds", seconds)
    if checks.flag("resume", resume) and out is None:
        raise ValueError("resume needs the folder of the run, as `out`")
    if optimizer.generation:
        raise ValueError("search needs a new optimizer; to go on with a run, resume its folder")
    with contextlib.ExitStack() as stack:
        folder = None if out is None else stack.enter_context(RunFolder.open(out, resume))
        run = _Run(optimizer, settings, folder, publish)
        run.restore(generations, upgrade)
        left = limit - sum(record.get("seconds", 0) for record in run.log)
        if progress is True:
            progress = stack.enter_context(show_progress(optimizer.generation, generations, left))
        try:
            while optimizer.generation < generations and left > 0:
                run.advance(judge)
                left -= run.log[-1]["seconds"]
                if callable(progress):
                    progress(run.log[-1])
            return run.finish(select, confirm)
        except KeyboardInterrupt:
            if not run.log:
                raise
            raise run.interrupted() from None


class _Run[Candidate]:
    def __init__(
        self,
        optimizer: Optimizer[Candidate],
        settings: Mapping[str, Any] | Callable[[], Mapping[str, Any]] | None,
        folder: RunFolder | None,
        publish: Callable[[Candidate], Savable] | None,
    ) -> None:
        self.optimizer, self.folder, self.publish = optimizer, folder, publish
        self.read_settings = lambda: as_json(
            {**optimizer.settings(), **(settings() if callable(settings) else settings or {})}
        )
        self.settings = self.read_settings() if folder else {}
        self.log: list[LogRecord] = []
        self.champions: list[Candidate] = []  # newest first
        self.advanced = False

    def restore(self, generations: int, upgrade: Upgrade | None) -> None:
        if self.folder is None or (checkpoint := read_checkpoint(self.folder.path)) is None:
            return
        try:
            if checkpoint.version < VERSION and upgrade is not None:
                checkpoint = upgrade(checkpoint, self.settings)
            refuse_changes(checkpoint.settings, self.settings)
            self.optimizer.restore(checkpoint.optimizer)
            self.champions = [self.optimizer.decode(each) for each in checkpoint.champions]
            checks.whole("the number of champions", len(self.champions))
            done = checks.whole("generation", self.optimizer.generation)
        except SettingsChangedError as error:
            raise ValueError(f"cannot resume {self.folder.path} with {error}") from None
        except (LookupError, ValueError, TypeError, OverflowError, AttributeError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            file = self.folder.path / CHECKPOINT
            raise ValueError(f"{file} is not a valid checkpoint file: {cause}") from None
        if generations < done:
            raise ValueError(f"generations is {generations}, but this run has already done {done}")
        self.log = self.folder.mend_log(done, checkpoint.record)

    def advance(self, judge: Callable[[list[Candidate], int], ArrayLike | Verdict]) -> None:
        optimizer, started = self.optimizer, time.perf_counter()
        candidates = optimizer.ask()
        report = optimizer.report()
        answer = judge(candidates, optimizer.generation)
        verdict = answer if isinstance(answer, Verdict) else Verdict(answer)
        fitness = as_fitness(verdict.fitness, len(candidates))
        # A later tie is no sign of a fault: the search may have settled, or met an easy life.
        if optimizer.generation == 0 and (fitness == fitness[0]).all():
            warnings.warn(
                "every candidate in generation 1 has the same fitness, "
                "so selection is blind: check that the candidate affects the score, and that a "
                "life is long enough to learn in",
                stacklevel=3,
            )
        optimizer.tell(fitness)
        record = {
            "generation": optimizer.generation,
            "best": fitness.max(),
            "median": np.quantile(fitness, 0.5, method="higher"),
            **verdict.log,
            **report,
            "seconds": round(time.perf_counter() - started, 4),
        }
        # Through JSON, so that a record is the same whether it was kept or read back.
        record = as_json(record)
        champion = candidates[int(fitness.argmax())]
        self.champions = self._distinct([champion, *self.champions])[:CHAMPIONS_KEPT]
        self.log.append(record)
        if self.folder is not None:
            if not self.advanced:
                self.settings = steady_part(self.settings, self.read_settings())
                self.advanced = True
            champions = [optimizer.encode(each) for each in self.champions]
            self.folder.save(Checkpoint(self.settings, optimizer.state(), champions, record))
            with unless_held():
                self._save_best(self.folder, self._published(self._leader()))

    def finish(self, select: Callable[..., ArrayLike] | None, confirm: Any) -> Outcome[Any]:
        finalists = self._distinct([*self.optimizer.finalists(), *self.champions])
        place = 0 if select is None else as_fitness(select(finalists), len(finalists)).argmax()
        winner = finalists[place] if confirm is None else confirm(finalists[place])
        self._close(best := self._published(winner))
        return Outcome(best, self.log)

    def interrupted(self) -> Interrupted:
        best = self._published(self._leader())
        where = "this exception's `best`" if self.folder is None else self.folder.path / BEST
        message = f"stopped after generation {self.log[-1].get('generation')}"
        try:
            self._close(best)
        except FileHeldError as error:
            return Interrupted(f"{message}; {error}", best)
        return Interrupted(f"{message}; the best so far is in {where}", best)

    def _leader(self) -> Candidate:
        """The best guess so far. A search around a mean trusts the mean over its best sample."""
        return [*self.optimizer.finalists(), *self.champions][0]

    def _distinct(self, candidates: list[Candidate]) -> list[Candidate]:
        return list({repr(self.optimizer.encode(each)): each for each in candidates}.values())

    def _published(self, candidate: Candidate) -> Any:
        """What the caller gets for a candidate."""
        return candidate if self.publish is None else self.publish(candidate)

    def _save_best(self, folder: RunFolder, best: Any) -> None:
        if self.publish is not None:
            best.save(folder.path / BEST)
        else:
            body = {"candidate": self.optimizer.encode(best)}
            write_document(folder.path / BEST, "candidate", 1, body)

    def _close(self, best: Any) -> None:
        """The last writes, which nothing later makes up for. Each is tried if the other fails."""
        if self.folder is not None:
            try:
                self.folder.catch_up()
            finally:
                self._save_best(self.folder, best)
