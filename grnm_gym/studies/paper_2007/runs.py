"""The independent optimiser runs that the study compares architectures across.

Intervals over the agents of one run produce false winners, since runs differ far more than that.
"""

import logging
import warnings
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from grnm_gym.agents.spiking.architecture import PRESETS, Architecture
from grnm_gym.agents.spiking.design import FORMAT, SHIPPED, VERSION, SpikingDesign
from grnm_gym.experiments.evolve_spiking import evolve_spiking
from grnm_gym.files import PathLike, read_document, read_or_make, write_document
from grnm_gym.lives.workers import Workers

TASKS = {"discrete": "grnm/Homeostasis-v0", "continuous": "grnm/HomeostasisContinuous-v0"}
SHIPPED_RUNS = SHIPPED / "runs-v0.json"

# The paper's three, and its two modulated ones with their receptors on firing probability.
WIRINGS = {name: preset.pathways for name, preset in PRESETS.items()} | {
    f"{name}-p": tuple(replace(each, acts_on="probability") for each in PRESETS[name].pathways)
    for name in ("explore", "exploit")
}

_AGENTS = 16  # for each candidate

_log = logging.getLogger(__name__)


class Cell(NamedTuple):
    """One of the paper's networks, without our satiety, and the kind of action it evolves for."""

    wiring: str
    actions: str
    readout: str = "potential"

    @property
    def architecture(self) -> Architecture:
        return Architecture(WIRINGS[self.wiring], self.readout, satiety=False)

    @property
    def name(self) -> str:
        return "-".join(self)


Runs = dict[Cell, list[SpikingDesign]]

# How many runs each cell gets.
PLAN = (
    {Cell(name, actions): 5 for actions in TASKS for name in WIRINGS}
    | {Cell(name, "discrete", out): 2 for out in ("current", "spikes") for name in WIRINGS}
    | {Cell(name, "continuous", out): 1 for out in ("current", "spikes") for name in PRESETS}
)


@dataclass
class _RunsFile:
    runs: dict[str, list[SpikingDesign]]


def load_runs(path: PathLike = SHIPPED_RUNS) -> Runs:
    """The designs that the runs found."""
    runs = read_document(path, "spiking-runs", 1, _RunsFile).runs
    return {cell: runs[cell.name] for cell in PLAN}


def save_runs(runs: Runs, path: PathLike) -> None:
    """Write what `load_runs` reads."""
    body = _RunsFile({cell.name: designs for cell, designs in runs.items()})
    write_document(path, "spiking-runs", 1, body, indent=-1)


def evolve_runs(
    folder: PathLike, pool: Workers, seed: int = 0, plan: dict[Cell, int] = PLAN, **budget: int
) -> Runs:
    """Make every run of the plan. Each is kept in `folder`, where a second call finds it."""

    def evolve(cell: Cell, name: str) -> SpikingDesign:
        _log.info("Evolving %s", name)
        settings: dict[str, Any] = {"agents": _AGENTS, "workers": 1, **budget}
        settings["seed"] = zlib.crc32(name.encode())
        return evolve_spiking(TASKS[cell.actions], cell.architecture, **settings).best

    def design_of(job: tuple[int, Cell]) -> SpikingDesign:
        run, cell = job
        path = Path(folder, f"{cell.name}-seed{seed}-run{run}.json")
        return read_or_make(path, FORMAT, VERSION, SpikingDesign, lambda: evolve(cell, path.stem))

    jobs = [(run, cell) for run in range(max(plan.values())) for cell in plan if run < plan[cell]]
    with warnings.catch_warnings():
        # Some readouts never leave the plateau of zero gain. The study reports that.
        warnings.filterwarnings("ignore", "every candidate in generation")
        found = dict(zip(jobs, pool.map(design_of, jobs, compiled=True), strict=True))
    return {cell: [found[run, cell] for run in range(count)] for cell, count in plan.items()}
