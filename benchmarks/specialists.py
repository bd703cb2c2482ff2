"""The specialists against the baselines: `python -m benchmarks.specialists --out FOLDER`.

It prints the tables of docs/results.md, and draws the README's picture.
"""

import argparse
import logging
from pathlib import Path

import grnm_gym as grnm
from grnm_gym.reports.plots import scores, style
from grnm_gym.reports.tables import Table

NAMES = (
    "MountainCar",
    "Maze",
    "PuddleWorld",
    "Acrobot",
    "CostMaze",
    "RewardField",
    "SwingPendulum",
)
SPECIALIST = "specialist"
TUNING_BUDGET = 10_000
CURVES = ("MountainCar", "SwingPendulum")


def measure(runs: int, budget: int, workers: int | None) -> grnm.Comparison:
    tasks = [
        grnm.Task(f"grnm/{name}-v0", agent_settings={"bias": name == "MountainCar"}, name=name)
        for name in NAMES
    ]
    return grnm.compare(
        tasks,
        {SPECIALIST: [f"{name}-specialist-v0" for name in NAMES]},
        baselines=["tuned", "decay", "alpha-bound"],
        tuned=[grnm.tune(task, budget=TUNING_BUDGET, workers=workers) for task in tasks],
        budget=budget,
        runs=runs,
        workers=workers,
    )


def against_tuned(found: grnm.Comparison, phase: str) -> Table:
    header = [
        "task",
        "tuned",
        SPECIALIST,
        "gain",
        "chance to beat tuned",
        "worst life: tuned",
        SPECIALIST,
    ]
    rows = []
    for name in NAMES:
        tuned, ours = (found.summary(name, entry, phase) for entry in ("tuned", SPECIALIST))
        row = [name, f"{tuned.mean.value:.1f}", f"{ours.mean:.1f}", f"{ours.gain:.1f}"]
        rows.append([*row, f"{ours.chance.value:.2f}", f"{tuned.worst:.0f}", f"{ours.worst:.0f}"])
    return Table(header, rows)


def regret_ratios(found: grnm.Comparison) -> Table:
    ratios, means = found.regret_ratios(), found.mean_regret_ratios()
    rows = [[name, *(f"{each[name]:.2f}" for each in ratios.values())] for name in NAMES]
    rows.append(["geometric mean", *(f"{means[entry]:.3f}" for entry in ratios)])
    return Table(["task", *ratios], rows)


@style.styled
def headline(found: grnm.Comparison) -> style.Picture:
    """Two learning curves, and the regret on all seven."""
    shown = (SPECIALIST, "tuned", "decay")
    results = {task: {e: entries[e] for e in shown} for task, entries in found.results.items()}
    found = grnm.Comparison(results, found.candidates, found.tasks, "tuned")
    picture, colours = style.new_picture(11, 3.6), scores.colours_of(shown, found.against)
    *curves, regret = picture.subplots(1, 3)
    for axes, name in zip(curves, CURVES, strict=True):
        scores.draw_curves(axes, found.curves(name), colours)
        axes.set_title(name)
    scores.draw_regret(regret, found.regret_ratios(), found.mean_regret_ratios(), colours)
    regret.set(title="Seven tasks", xlabel="regret against tuned (lower is better)")
    names = ("network evolved for the task", "tuned fixed parameters", "tuned decay schedule")
    style.add_legend(picture, dict(zip(names, colours.values(), strict=True)))
    return picture


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True, help="a folder for the files")
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--budget", type=int, default=1500, help="lives for the other baselines")
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    found = measure(options.runs, options.budget, options.workers)
    for name in ("specialists.json", "specialists.html"):
        found.save(options.out / name)
    headline(found).save(options.out / "headline.png")
    tables = against_tuned(found, "learning"), regret_ratios(found), against_tuned(found, "greedy")
    print("\n\n".join(table.markdown() for table in tables))


if __name__ == "__main__":
    main()
