"""The measurements. Each is a mean over fresh agents, taken once for each optimiser run."""

import functools
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from grnm_gym.agents.spiking.architecture import PRESETS
from grnm_gym.agents.spiking.design import DesignLike, SpikingDesign
from grnm_gym.experiments.evolve_spiking import Entrant, MeanFitness
from grnm_gym.grn.modulator import Modulator
from grnm_gym.lives.seeds import run_seeds
from grnm_gym.lives.spiking.measures import Lives
from grnm_gym.lives.spiking.population import Habitat
from grnm_gym.studies.paper_2007 import reuptake
from grnm_gym.studies.paper_2007.runs import (
    TASKS,
    WIRINGS,
    Cell,
    evolve_runs,
    load_runs,
    save_runs,
)
from grnm_gym.studies.reproduce import Study

SWAP_AT, RECOVERY = 500, 50
# Income is followed through these turns around the swap, in bins of five.
AROUND_SWAP = range(SWAP_AT - 50, SWAP_AT + 200, 5)
SAFE = 33  # turns in which nobody can die, so that no losing streak is cut short
STRENGTHS = (0, 0.1, 0.3, 1, 3, 10)  # off, then the range that evolution searches
STEADY_RATES = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1)
MODULATED = [name for name, pathways in WIRINGS.items() if pathways]
# The paper's one-modulator network is always the one that was evolved on continuous actions.
FADING_CELLS = [*(Cell(name, "discrete") for name in PRESETS), Cell("exploit", "continuous")]

Means = dict[str, Any]


class Size(NamedTuple):
    """How much of the study to do.

    Attributes:
        agents: For each measurement.
        ratios: Of use-it-or-lose-it.
        evolve: Make the optimiser runs again, instead of measuring those that are shipped.
    """

    agents: int
    ratios: tuple[float, ...]
    evolve: bool = False


@dataclass
class Results:
    """Every step's means: a list with one entry for each run, or for each run and setting."""

    ratios: np.ndarray
    cells: list[Cell]
    steps: dict[str, Any] = field(default_factory=dict)

    def of(self, cell: Cell, measure: str, test: str = "own") -> np.ndarray:
        """One value or row for each of a cell's runs."""
        return np.array([run[test][measure] for run in self.steps[f"runs of {cell.name}"]])

    def fading(self, cell: Cell, measure: str = "gain") -> np.ndarray:
        """(runs, ratios), on use-it-or-lose-it."""
        runs = self.steps[f"use it or lose it, {cell.name}"]
        return np.array([[means[measure] for means in run] for run in runs])

    def sweep(self, wiring: str, measure: str, readout: str = "potential") -> np.ndarray:
        """(runs, strengths), for a modulator grafted on networks that evolved without one."""
        runs = self.steps[f"sweep of {wiring}, {readout}"]
        return np.array([[means[measure] for means in run] for run in runs])


def run_all(study: Study) -> Results:
    """Take every measurement, or read it from an earlier start."""
    if study.size.evolve:
        runs = evolve_runs(study.path("runs"), study.pool, study.seed)
        contests = reuptake.hold_contests(study.path("runs"), study.pool, study.seed)
        save_runs(runs, study.folder / "runs.json")
        reuptake.save_contests(contests, study.folder / "contests.json")
    else:
        runs, contests = load_runs(), reuptake.load_contests()
    results = Results(np.array(study.size.ratios), list(runs))
    seeds = run_seeds(study.seed, study.size.agents, "evaluate")

    def step(name: str, measure: Callable[..., Any], jobs: Iterable[Any], **settings: Any) -> None:
        each = functools.partial(measure, seeds=seeds, **settings)
        results.steps[name] = study.step(name, lambda: study.pool.map(each, jobs, compiled=True))

    for actions in TASKS:
        step(f"shipped, {actions}", _try_shipped, PRESETS, actions=actions)
    for cell, designs in runs.items():
        step(f"runs of {cell.name}", _try_run, designs, cell=cell)
    for cell in FADING_CELLS:
        step(f"use it or lose it, {cell.name}", _fade, runs[cell], ratios=study.size.ratios)
    for cell, designs in runs.items():
        for wiring in MODULATED if cell[:2] == ("none", "discrete") else ():
            graft = cell._replace(wiring=wiring)
            step(f"sweep of {wiring}, {cell.readout}", _sweep, designs, cell=graft)
    validation = run_seeds(study.seed, study.size.agents, "validate")
    step("re-uptake", _judge_contest, contests, validation=validation)
    return results


def _per_agent(lives: Lives) -> dict[str, np.ndarray]:
    names = ["energy", "water", "gain", "weaker"]
    if lives.effects is not None:
        names += ["frequencies", "best_share", "entropy", "switch_rate"]
    measures = {name: getattr(lives, name) for name in names}
    return measures | {"imbalance": abs(lives.energy - lives.water), "age": lives.age}


def _means(lives: Lives) -> Means:
    return {name: values.mean(axis=0) for name, values in _per_agent(lives).items()}


def _live(actions: str, design: DesignLike, seeds: np.ndarray, **settings: Any) -> Lives:
    return Habitat(TASKS[actions], **settings).lives(design, seeds, record=True)


def _try_shipped(preset: str, actions: str, seeds: np.ndarray) -> Means:
    """Each agent's own measures, since there is only one run."""
    measures = _per_agent(_live(actions, preset, seeds))
    if actions == "discrete":
        del measures["frequencies"]
        measures["% on +2"] = 100 * measures.pop("best_share")
    blind = _live(actions, preset, seeds, blind=True)
    controls = {"gain": blind.gain, "weaker": blind.weaker, "early income": blind.income(0, SAFE)}
    return measures | {f"blind {name}": values for name, values in controls.items()}


def _try_run(design: SpikingDesign, cell: Cell, seeds: np.ndarray) -> dict[str, Means]:
    tests = {"own": _means(_live(cell.actions, design, seeds))}
    habitat = Habitat(TASKS[cell.actions])
    tests["frozen"] = _means(habitat.lives(design.without_plasticity(), seeds))
    if design.architecture.pathways:
        tests["unmodulated"] = _means(habitat.lives(design.without_modulators(), seeds))
    if cell.readout == "potential":
        tests["swap"] = _recovery(_live(cell.actions, design, seeds, swap_at=SWAP_AT))
        if cell.actions == "continuous":
            tests["discrete"] = _means(_live("discrete", design, seeds))
    return tests


def _recovery(lives: Lives) -> Means:
    curve = [lives.income(turn, turn + AROUND_SWAP.step).mean() for turn in AROUND_SWAP]
    return {"recovery": lives.income(SWAP_AT, SWAP_AT + RECOVERY).mean(), "income": curve}


def _fade(design: SpikingDesign, ratios: tuple[float, ...], seeds: np.ndarray) -> list[Means]:
    habitats = (Habitat("grnm/UseItOrLoseIt-v0", ratio=ratio) for ratio in ratios)
    return [_means(habitat.lives(design, seeds)) for habitat in habitats]


def _sweep(design: SpikingDesign, cell: Cell, seeds: np.ndarray) -> list[Means]:
    grafted, found = design.rewired(cell.architecture), []
    for strength in STRENGTHS:
        changed = grafted.changed(receptor_strength=strength)
        lives = _live("discrete", changed, seeds, swap_at=SWAP_AT)
        found.append(_means(lives) | {"recovery": _recovery(lives)["recovery"]})
    return found


def _judge_contest(contest: reuptake.Contest, seeds: np.ndarray, validation: np.ndarray) -> Means:
    """Each entrant's mean fitness on the lives that choose, and its fitness on each that tests."""
    places = reuptake.habitats()

    def fitness(design: SpikingDesign, lives: np.ndarray, driver: Any = None) -> np.ndarray:
        return MeanFitness(places).scores(Entrant(design, driver), lives)

    entrants: dict[str, tuple[SpikingDesign, Modulator | None]] = {"fixed": (contest.fixed, None)}
    if contest.driven is not None and contest.modulator is not None:
        steady = [contest.driven.changed(reuptake=rate) for rate in STEADY_RATES]
        entrants["steady"] = max(steady, key=lambda each: fitness(each, validation).mean()), None
        entrants["driven"] = contest.driven, Modulator.from_dict(contest.modulator)
    return {"preset": contest.preset} | {
        name: {
            "validation": fitness(design, validation, driver).mean(),
            "test": fitness(design, seeds, driver),
        }
        for name, (design, driver) in entrants.items()
    }
