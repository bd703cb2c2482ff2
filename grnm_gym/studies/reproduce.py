"""Running a paper's experiments in a folder, so that they can be stopped and resumed."""

import dataclasses
import importlib
import logging
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from grnm_gym import checks, files
from grnm_gym.experiments.run_folder import holds_other_files, locked
from grnm_gym.lives.workers import Workers
from grnm_gym.reports.page import Report
from grnm_gym.reports.tables import Table
from grnm_gym.studies import PAPERS

REPORT, FINDINGS = "report.html", "findings.json"
_SETTINGS, _VERSION = "study.json", 1

_log = logging.getLogger(__name__)


class Findings(NamedTuple):
    """What a reproduction found.

    Attributes:
        verdicts: A row for each of the paper's claims.
        report: The whole account.
        figures: The numbers behind it, as JSON values.
    """

    verdicts: Table
    report: Report
    figures: dict[str, Any]


class _Step(msgspec.Struct, forbid_unknown_fields=True):
    result: Any


@dataclasses.dataclass(frozen=True)
class Study:
    """What a paper's `reproduce` works with.

    Attributes:
        folder: Where steps keep their results. A `search` may have a folder of its own in it.
        mode: The name of the setting.
        size: The paper's `MODES[mode]`.
        seed: The user's.
        pool: Where lives run.
    """

    folder: Path
    mode: str
    size: Any
    seed: int
    pool: Workers

    def path(self, name: str) -> Path:
        """A place in the folder for the step of this name."""
        return self.folder / "steps" / re.sub(r"\W+", "-", name).strip("-")

    def step(self, name: str, compute: Callable[[], Any]) -> Any:
        """Return `compute()` as JSON values. It runs only if no earlier run finished this step.

        NumPy arrays come back as lists, and numbers that are not finite as None.
        """

        def take() -> _Step:
            _log.info("%s", name)
            return _Step(files.as_json(compute()))

        file = self.path(name).with_suffix(".json")
        return files.read_or_make(file, "step", _VERSION, _Step, take).result


def reproduce(
    paper: str,
    out: files.PathLike,
    *,
    mode: str = "quick",
    seed: int = 0,
    resume: bool = False,
    workers: int | None = None,
    scheduler: Any = None,
) -> Findings:
    """Redo a paper's experiments, and write `report.html` and `findings.json` in `out`.

    Args:
        paper: Its year.
        out: A new or empty folder, which also keeps each finished step.
        mode: "quick" takes minutes, and "full" is the paper's size.
        seed: One seed gives one result, whatever the number of workers.
        resume: Go on with the reproduction in `out`.
        workers: Threads or processes. One per core by default.
        scheduler: A Dask scheduler's address, to use instead.
    """
    module = importlib.import_module(PAPERS[checks.one_of("paper", str(paper), PAPERS)])
    size, folder = module.MODES[checks.one_of("mode", mode, module.MODES)], Path(out)
    settings = {"paper": str(paper), "mode": mode, "seed": checks.seed(seed), "size": size}
    pool = Workers(workers, scheduler)
    with locked(folder):
        _claim(folder, files.as_json(settings), checks.flag("resume", resume))
        with pool:
            findings = module.reproduce(Study(folder, mode, size, seed, pool))
        findings.report.save(folder / REPORT)
        body = settings | {"verdicts": findings.verdicts._asdict(), "figures": findings.figures}
        files.write_document(folder / FINDINGS, "findings", _VERSION, files.as_json(body))
    return findings


def _claim(folder: Path, settings: dict[str, Any], resume: bool) -> None:
    """Mark a new folder as this study's, or check that an old one is."""
    file = folder / _SETTINGS
    if not file.exists():
        if holds_other_files(folder, [_SETTINGS]):
            raise FileExistsError(f"{folder} holds other files; choose a new or empty folder")
        files.write_document(file, "study", _VERSION, settings)
    elif not resume:
        raise FileExistsError(f"{folder} already holds a study; resume it, or choose another")
    before = files.read_document(file, "study", _VERSION, dict)
    for name, value in settings.items():
        if before.get(name) != value:
            raise ValueError(
                f"cannot resume {folder}: its {name} was {before.get(name)!r}, not {value!r}"
            )
