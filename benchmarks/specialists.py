"""The specialists against the baselines: `python -m benchmarks.specialists --out FOLDER`.

It prints the tables of docs/results/specialists.md, and draws the README's picture.
"""

import argparse
import logging
from pathlib import Path

import grnm_gym as grnm
from benchmarks.evolution import TASKS as NAMES
from benchmarks.evolution import tuned
from grnm_gym.reports.plots import scores, style
from grnm_gym.reports.tables import Table

SPECIALIST = "specialist"
CURVES = ("MountainCar", "SwingPendulum")


def measure(options: argparse.Namespace) -> grnm.Comparison:
    return grnm.compare(
        [grnm.Task(f"grnm/{name}-v0", name=name) for name in NAMES],
        {SPECIALIST: [f"{name}-specialist-v1" for name in NAMES]},
        baselines=["tuned", "levers", *options.also],
        tuned=[tuned(options.out, name) for name in NAMES],
        budget=options.budget,
        runs=options.runs,
        workers=options.workers,
    )


def against_tuned(found: grnm.Comparison, phase: str) -> Table:
    rows = []
    for name in NAMES:
        *others, ours = (found.summary(name, e, phase) for e in ("tuned", "levers", SPECIALIST))
        means = (f"{each.mean.value:.1f}" for each in (*others, ours))
        rows.append([name, *means, f"{ours.gain:.1f}"])
    return Table(["task", "tuned", "levers", SPECIALIST, "gain over tuned"], rows)


def regret_ratios(found: grnm.Comparison) -> Table:
    ratios, means = found.regret_ratios(), found.mean_regret_ratios()
    rows = [[name, *(f"{each[name]:.2f}" for each in ratios.values())] for name in NAMES]
    rows.append(["geometric mean", *(f"{means[entry]:.3f}" for entry in ratios)])
    return Table(["task", *ratios], rows)


@style.styled
def headline(found: grnm.Comparison) -> style.Picture:
    """Two learning curves, and the regret on all seven."""
    shown = (SPECIALIST, "tuned", "levers")
    results = {task: {e: entries[e] for e in shown} for task, entries in found.results.items()}
    found = grnm.Comparison(results, found.candidates, found.tasks, "tuned")
    picture, colours = style.new_picture(11, 3.6), scores.colours_of(shown, found.against)
    *curves, regret = picture.subplots(1, 3)
    for axes, name in zip(curves, CURVES, strict=True):
        scores.draw_curves(axes, found.curves(name), colours)
        axes.set_title(name)
    scores.draw_regret(regret, found.regret_ratios(), found.mean_regret_ratios(), colours)
    regret.set(title="Seven tasks", xlabel="regret against tuned (log scale)")
    names = ("network evolved for the task", "tuned fixed parameters", "tuned with the levers")
    style.add_legend(picture, dict(zip(names, colours.values(), strict=True)))
    return picture


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True, help="a folder for the files")
    parser.add_argument("--runs", type=int, default=500)
    parser.add_argument("--also", nargs="*", default=[], help="baselines, such as decay")
    parser.add_argument("--budget", type=int, default=1500, help="lives for the other baselines")
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    found = measure(options)
    for name in ("specialists.json", "specialists.html"):
        found.save(options.out / name)
    headline(found).save(options.out / "headline.png")
    phases = ("learning", "worst", "greedy")
    tables = [regret_ratios(found), *(against_tuned(found, phase) for phase in phases)]
    print("\n\n".join(table.markdown() for table in tables))


if __name__ == "__main__":
    main()
