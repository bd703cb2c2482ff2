"""The tables and figures of the reproduction, and the report that holds them."""

import gymnasium as gym
import numpy as np

from grnm_gym.agents.spiking.agent import SpikingAgent
from grnm_gym.agents.spiking.architecture import PRESETS, READOUTS
from grnm_gym.envs.homeostasis import EFFECTS, PER_RESOURCE, amount_of
from grnm_gym.experiments import statistics
from grnm_gym.reports.page import Report
from grnm_gym.reports.plots.spiking import plot_spikes
from grnm_gym.reports.plots.style import COLOURS, Picture
from grnm_gym.reports.tables import Table
from grnm_gym.studies.paper_2007 import experiments
from grnm_gym.studies.paper_2007.claims import across_runs, graft_effect, spelt
from grnm_gym.studies.paper_2007.experiments import MODULATED, Results
from grnm_gym.studies.paper_2007.plots import plot_curves, plot_runs
from grnm_gym.studies.paper_2007.published import FREQUENCIES, GAINS, PLAIN, SINGLE
from grnm_gym.studies.paper_2007.runs import TASKS, WIRINGS, Cell
from grnm_gym.studies.reproduce import Study

_COLOURS = dict(zip([*WIRINGS, "exploit, continuous"], COLOURS, strict=False))
_EXPLORATION = {
    "entropy": "Action entropy, bits",
    "switch_rate": "Switch rate",
    "recovery": "Income after a swap",
}


def write(study: Study, results: Results, verdicts: Table) -> Report:
    """The whole report."""
    report = Report("Parussel and Cañamero (2007), reproduced")
    source = "made for this study" if study.size.evolve else "shipped with the package"
    report.paragraph(
        f"Each figure is a mean over {study.size.agents} fresh agents (seed {study.seed}). Apart "
        "from the shipped presets, networks are the paper's, without our satiety, and come from "
        f"independent optimiser runs {source}. Brackets are 95% intervals across the runs, "
        "where there are at least three."
    )
    report.paragraph(
        '"explore" has two modulators, by which the inputs inhibit the middle layer. "exploit" has '
        'one, by which the middle layer excites the outputs. With "-p" the receptors act on firing '
        'probability, not sensitivity. "Gain" is the mean of energy and water, "weaker" is each '
        f'agent\'s smaller one, and "income" is their sum per turn, in the {experiments.RECOVERY} '
        "turns after a swap."
    )
    report.heading("Verdicts")
    report.table(*verdicts)
    report.heading("The shipped presets")
    report.paragraph(
        "These have satiety, and their intervals are across agents. Blind agents get random "
        f"observations. Their early income is that of the first {experiments.SAFE} turns, in "
        "which none can die."
    )
    report.table(*shipped(results))
    for preset in ("explore", "exploit"):
        report.figure(spikes(preset, study.seed), f'One "{preset}" agent, with a swap at the line.')
    report.heading("Table 1: per cent of turns on each discrete action")
    report.table(*frequencies(results))
    report.heading("Figure 2: continuous actions")
    report.figure(continuous(results), "A dot for each optimiser run. Fitness leaves out age.")
    report.heading("Figure 3: use it or lose it")
    report.figure(fading(results), "Means and standard errors across runs.")
    report.heading("Adaptation after a swap")
    for actions in TASKS:
        report.figure(adaptation(results, actions), "Means and standard errors across runs.")
    report.heading("Modulator strength, with all else fixed")
    report.paragraph(
        "Each modulator is grafted on the networks that evolved without one, in lives with a swap. "
        "The table gives the mean change over all strengths above zero."
    )
    report.figure(sweep(results), "The readout is the potential. Means and standard errors.")
    report.table(*grafts(results))
    report.heading("Architectures, and switching their parts off")
    report.table(*architectures(results))
    report.heading("A gene regulatory network drives re-uptake")
    report.paragraph(
        'Mean fitness on lives that mix use-it-or-lose-it with swaps. "Steady" is the driven '
        "network with its modulator replaced by the best constant rate."
    )
    report.table(*contests(results))
    return report


def shipped(results: Results) -> Table:
    """The presets' measures, and what they gain on random observations."""
    names = ["energy", "water", "weaker", "% on +2"]
    names += ["blind gain", "blind weaker", "blind early income"]
    rows = [
        [actions, preset, *(spelt(statistics.mean(run[n])) if n in run else None for n in names)]
        for actions in TASKS
        for preset, run in zip(PRESETS, results.steps[f"shipped, {actions}"], strict=True)
    ]
    return Table(["actions", "preset", *names], rows)


def frequencies(results: Results) -> Table:
    """The paper's Table 1 beside ours, with the gains below."""
    actions = [
        f"{('energy', 'water')[e // PER_RESOURCE]} {amount_of(e):+d}" for e in range(EFFECTS)
    ]
    columns: list[list[object]] = [
        [*actions, "inactive", "energy gained", "water gained", "weaker"]
    ]
    for cell, test in ((PLAIN, "own"), (SINGLE, "discrete")):
        shares = 100 * results.of(cell, "frequencies", test).mean(axis=0)
        gains = (
            across_runs(results.of(cell, name, test)) for name in ("energy", "water", "weaker")
        )
        columns.append([*(f"{share:.2f}" for share in FREQUENCIES[cell]), *GAINS[cell], None])
        columns.append([*(f"{share:.2f}" for share in shares), *map(spelt, gains)])
    header = ["", "none: paper", "ours", "continuous-tuned exploit: paper", "ours"]
    return Table(header, list(zip(*columns, strict=True)))


def architectures(results: Results) -> Table:
    """Every cell's runs, and what their weaker resource loses without each mechanism."""
    rows = []
    for cell in results.cells:
        weaker = results.of(cell, "weaker")
        row: list[object] = [cell.actions, cell.readout, cell.wiring, len(weaker)]
        row += [spelt(across_runs(values)) for values in (results.of(cell, "gain"), weaker)]
        for test in ("unmodulated", "frozen"):
            applies = test == "frozen" or WIRINGS[cell.wiring]
            row += [
                spelt(across_runs(results.of(cell, "weaker", test) - weaker)) if applies else None
            ]
        rows.append(row)
    header = ["actions", "readout", "wiring", "runs", "gain", "weaker"]
    return Table([*header, "change, modulators off", "change, weights frozen"], rows)


def grafts(results: Results) -> Table:
    """What each grafted modulator changes."""
    measures = _EXPLORATION | {"gain": "Gain"}
    rows = [
        [
            out,
            wiring,
            *(spelt(across_runs(graft_effect(results, wiring, m, out))) for m in measures),
        ]
        for out in READOUTS
        for wiring in MODULATED
    ]
    return Table(["readout", "modulator", *(name.lower() for name in measures.values())], rows)


def contests(results: Results) -> Table:
    """Each run's entrants."""
    kinds = ("fixed", "steady", "driven")
    rows = [
        [
            run["preset"],
            *(spelt(statistics.mean(run[k]["test"])) if k in run else None for k in kinds),
        ]
        for run in sorted(results.steps["re-uptake"], key=lambda run: run["preset"])
    ]
    return Table(["preset", *kinds], rows)


def spikes(preset: str, seed: int) -> Picture:
    """One agent's first turns."""
    env = gym.make(TASKS["discrete"], swap_at=40)
    return plot_spikes(SpikingAgent(env, seed, architecture=preset), env, turns=80, seed=seed)


def continuous(results: Results) -> Picture:
    """The paper's Figure 2."""
    panels = {"Fitness": ("weaker", 2), "Energy": ("energy", 1), "Water": ("water", 1)}
    return plot_runs(
        {
            title: {name: times * results.of(Cell(name, "continuous"), measure) for name in WIRINGS}
            for title, (measure, times) in panels.items()
        }
    )


def fading(results: Results) -> Picture:
    """The paper's Figure 3, which leaves out the ratio 1."""
    shown = results.ratios < 1
    cells = {
        "exploit, continuous" if c == SINGLE else c.wiring: c for c in experiments.FADING_CELLS
    }
    panels = {
        title: {name: results.fading(cell, measure)[:, shown] for name, cell in cells.items()}
        for measure, title in (("gain", "Gain"), ("weaker", "Weaker resource"))
    }
    return plot_curves(results.ratios[shown], panels, _COLOURS, "ratio")


def adaptation(results: Results, actions: str) -> Picture:
    """Income around the swap."""
    turns = np.array(experiments.AROUND_SWAP) + experiments.AROUND_SWAP.step / 2
    curves = {name: results.of(Cell(name, actions), "income", "swap") for name in WIRINGS}
    return plot_curves(
        turns, {f"Energy plus water per turn, {actions} actions": curves}, _COLOURS, "turn"
    )


def sweep(results: Results) -> Picture:
    """Exploration against receptor strength."""
    panels = {
        title: {wiring: results.sweep(wiring, measure) for wiring in MODULATED}
        for measure, title in (_EXPLORATION | {"age": "Turns lived"}).items()
    }
    return plot_curves(experiments.STRENGTHS, panels, _COLOURS, "receptor strength", evenly=True)
