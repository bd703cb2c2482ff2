"""The two papers joined: a gene regulatory network drives a spiking network's re-uptake rate."""

import logging
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from grnm_gym.agents.spiking.architecture import PRESETS
from grnm_gym.agents.spiking.design import SHIPPED, SpikingDesign
from grnm_gym.experiments.evolve_spiking import (
    SELECTING_AGENTS,
    Entrant,
    MeanFitness,
    evolve_spiking,
)
from grnm_gym.experiments.fitness import Fitness
from grnm_gym.experiments.search_space import genome_space
from grnm_gym.files import PathLike, read_document, read_or_make, write_document
from grnm_gym.grn.genome import Genome
from grnm_gym.grn.modulator import Modulator
from grnm_gym.grn.outputs import Output
from grnm_gym.lives.spiking.population import Habitat
from grnm_gym.lives.workers import Workers

SHIPPED_CONTESTS = SHIPPED / "contests-v0.json"

SIGNALS = ("constant", "lateness", "need", "satisfaction")
OUTPUTS = (Output("reuptake", 0.001, 1.0, "log"),)
# Each is (ratio, swap_at) of use-it-or-lose-it. An agent is not told which it lives in.
MIXTURE = ((0.99, None), (0.99, 500), (0.9, 300))
RUNS = 2

_FORMAT = "spiking-contests", 1
_AGENTS = 16  # in each habitat, for each candidate

_log = logging.getLogger(__name__)


@dataclass
class Contest:
    """One optimiser run's fixed network, and the same network under a modulator.

    Attributes:
        preset: The architecture.
        fixed: Evolved on the mixture, then refined.
        driven: Evolved alike, but refined under the modulator. None without re-uptake to drive.
        modulator: Evolved between those two stages, as a dict.
    """

    preset: str
    fixed: SpikingDesign
    driven: SpikingDesign | None = None
    modulator: dict[str, Any] | None = None


@dataclass
class _ContestsFile:
    contests: list[Contest]


def habitats() -> list[Habitat]:
    """The lives that mix use-it-or-lose-it with swaps."""
    return [Habitat("grnm/UseItOrLoseIt-v0", ratio=ratio, swap_at=at) for ratio, at in MIXTURE]


def evolve_reuptake(
    design: SpikingDesign, seed: int, generations: int = 30, population: int = 60
) -> Modulator:
    """Evolve a modulator of one design's re-uptake rate, on the mixture."""
    optimizer = genome_space("grneat-v0", SIGNALS, OUTPUTS, population, seed).optimizer
    provenance = {"generations": generations, "population": population, "seed": seed}
    lives = ([MeanFitness(habitats())], Workers(1), _AGENTS, seed)

    def entrant(genome: Genome) -> Entrant:
        return Entrant(design, Modulator(genome, SIGNALS, OUTPUTS, provenance))

    fitness = Fitness(optimizer, entrant, *lives, racing=False, final_runs=SELECTING_AGENTS)
    return fitness.evolve(lambda best: best.modulator, generations=generations).best


def hold_contest(preset: str, seed: int, generations: int = 80, population: int = 60) -> Contest:
    """Evolve a fixed network and then a modulator for it, and refine the network with and without.

    The modulator gets 3/8 as many generations as the first stage, and each refinement half.
    """

    def evolve(start: Any, length: int, seed: int, driver: Any = None) -> SpikingDesign:
        budget: dict[str, Any] = {"generations": length, "agents": _AGENTS, "workers": 1}
        return evolve_spiking(habitats(), start, modulator=driver, seed=seed, **budget).best

    first = evolve(preset, generations, seed)
    fixed = evolve(first, generations // 2, seed + 2)
    if not first.architecture.pathways:
        return Contest(preset, fixed)
    modulator = evolve_reuptake(first, seed + 1, generations * 3 // 8, population)
    return Contest(
        preset, fixed, evolve(first, generations // 2, seed + 2, modulator), modulator.to_dict()
    )


def hold_contests(
    folder: PathLike, pool: Workers, seed: int = 0, runs: int = RUNS, **budget: int
) -> list[Contest]:
    """Hold each preset's contests. Each is kept in `folder`, where a second call finds it."""

    def hold(preset: str, name: str) -> _ContestsFile:
        _log.info("Evolving %s", name)
        return _ContestsFile([hold_contest(preset, zlib.crc32(name.encode()), **budget)])

    def contest_of(job: tuple[int, str]) -> Contest:
        run, preset = job
        path = Path(folder, f"contest-{preset}-seed{seed}-run{run}.json")
        return read_or_make(
            path, *_FORMAT, _ContestsFile, lambda: hold(preset, path.stem)
        ).contests[0]

    jobs = [(run, preset) for run in range(runs) for preset in PRESETS]
    return pool.map(contest_of, jobs, compiled=True)


def load_contests(path: PathLike = SHIPPED_CONTESTS) -> list[Contest]:
    """What the contests found."""
    return read_document(path, *_FORMAT, _ContestsFile).contests


def save_contests(contests: list[Contest], path: PathLike) -> None:
    """Write what `load_contests` reads."""
    write_document(path, *_FORMAT, _ContestsFile(contests), indent=-1)
