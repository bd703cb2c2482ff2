"""The two papers joined: a gene regulatory network drives a spiking network's re-uptake rate."""

from __future__ import annotations

import logging
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from grnm_gym.agents.spiking.architecture import PRESETS
from grnm_gym.agents.spiking.design import SHIPPED, SpikingDesign
from grnm_gym.experiments.search import search
from grnm_gym.experiments.seeds import run_seeds
from grnm_gym.experiments.spiking.evolve import evolve_spiking
from grnm_gym.experiments.spiking.population import Habitat
from grnm_gym.experiments.workers import Workers
from grnm_gym.files import PathLike, read_document, write_document
from grnm_gym.grn.genome import Genome
from grnm_gym.grn.modulator import Modulator
from grnm_gym.grn.outputs import Output
from grnm_gym.grneat.presets import make_optimizer

SHIPPED_CONTESTS = SHIPPED / "contests-v0.json"

SIGNALS = ("constant", "lateness", "need", "satisfaction")
OUTPUTS = (Output("reuptake", 0.001, 1.0, "log"),)
# Each is (ratio, swap_at) of use-it-or-lose-it. An agent is not told which it lives in.
MIXTURE = ((0.99, None), (0.99, 500), (0.9, 300))
RUNS = 2

_AGENTS = 16  # in each habitat, for each candidate
_SELECTING_AGENTS = 128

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


def mixed_fitness(
    places: list[Habitat], design: SpikingDesign, seeds: np.ndarray, modulator: Modulator | None
) -> np.ndarray:
    """For each seed, the mean fitness over the habitats."""
    return np.mean([place.lives(design, seeds, modulator).fitness for place in places], axis=0)


def evolve_reuptake(
    design: SpikingDesign, seed: int, generations: int = 30, population: int = 60
) -> Modulator:
    """Evolve a modulator of one design's re-uptake rate, on the mixture."""
    places = habitats()

    def fitness(genomes: list[Genome], seeds: np.ndarray) -> list[float]:
        modulators = (Modulator(genome, SIGNALS, OUTPUTS) for genome in genomes)
        return [mixed_fitness(places, design, seeds, each).mean() for each in modulators]

    provenance = {"generations": generations, "population": population, "seed": seed}
    return search(
        make_optimizer("default", len(SIGNALS), len(OUTPUTS) + 1, population, seed),
        lambda genomes, done: fitness(genomes, run_seeds(seed, _AGENTS, "evolve", done * _AGENTS)),
        generations=generations,
        select=lambda genomes: fitness(genomes, run_seeds(seed, _SELECTING_AGENTS, "select")),
        publish=lambda genome: Modulator(genome, SIGNALS, OUTPUTS, provenance),
    ).best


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

    def hold(job: tuple[int, str]) -> Contest:
        run, preset = job
        path = Path(folder) / f"contest-{preset}-seed{seed}-run{run}.json"
        if not path.exists():
            save_contests([hold_contest(preset, zlib.crc32(path.stem.encode()), **budget)], path)
            _log.info("Evolved %s", path.stem)
        return load_contests(path)[0]

    return pool.map(hold, [(run, name) for run in range(runs) for name in PRESETS], compiled=True)


def load_contests(path: PathLike = SHIPPED_CONTESTS) -> list[Contest]:
    """What the contests found."""
    return read_document(path, "spiking-contests", 1, _ContestsFile).contests


def save_contests(contests: list[Contest], path: PathLike) -> None:
    """Write what `load_contests` reads."""
    write_document(path, "spiking-contests", 1, _ContestsFile(contests), indent=-1)
