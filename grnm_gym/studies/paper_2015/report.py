"""The report: the published figures beside ours, and our versions of the paper's pictures."""

from collections.abc import Mapping
from typing import Any

from grnm_gym.experiments.comparison_results import Comparison
from grnm_gym.lives.seeds import run_seeds
from grnm_gym.lives.trace import trace_life
from grnm_gym.reports.page import Report
from grnm_gym.reports.plots import life, scores, style
from grnm_gym.reports.plots.style import Picture, styled
from grnm_gym.reports.summaries import baseline_table
from grnm_gym.reports.tables import Table
from grnm_gym.studies.paper_2015 import published as paper
from grnm_gym.studies.paper_2015.experiments import Suite
from grnm_gym.studies.reproduce import Study

_OUTPUT_COLOURS = {"alpha": style.BLUE, "gamma": style.RED, "lam": style.GREEN}
_SUITE_NOTES = {
    paper.DESCRIBED: "The four problems as the paper's section 5 gives them, all at ε = 0.1.",
    paper.AS_RUN: (
        "The problems behind the published scores, which differ from the paper's text. The "
        "networks and “tuned” explore as the authors' networks did: ε = 0.01 on Mountain Car and "
        "0.3 elsewhere. “Table 2” has ε = 0.01, as their baseline had. Mountain Car has an "
        "always-on feature, as in their code, but does not bootstrap at the goal as theirs does."
    ),
}


def write(study: Study, suites: Mapping[str, Suite], verdicts: Table) -> Report:
    """The whole report."""
    size, seed = study.size, int(run_seeds(study.seed, 1, "show")[0])
    report = Report("Cussat-Blanc and Harrington (2015), reproduced")
    tuning = f"by a race of {size.budget:,} lives" if size.shortcuts else "on the paper's grid"
    report.paragraph(
        f"Mode {study.mode}, seed {study.seed}. Each network comes from one evolution of "
        f"{size.population} genomes over {size.generations} generations, with "
        f"{'up to ' * size.shortcuts}{size.runs} lives a genome; the paper had 500, 150 and 25. "
        f"The random network is the best of {size.random_networks:,}; the paper had 3,375. Fixed "
        f"α, γ and λ are tuned {tuning}. Every entry is tested on the same {size.test_runs} "
        "unseen seeds. Intervals cover the luck of those lives, not the luck of evolution."
    )
    report.heading("Verdicts")
    if size.population * size.generations < 500 * 150:
        report.paragraph(
            "These evolutions are far shorter than the paper's. Where a network loses here, the "
            "cause may be the short search, so a “no” does not refute the paper."
        )
    report.paragraph(
        "A claim gets “yes” if the 95% interval of each of its comparisons supports it, and “no” "
        "if any is reversed. “No worse” holds unless it is reversed. The worst case is the mean of "
        "the worst tenth of the lives. The fixed parameters are tuned at the networks' ε, except "
        "in the last column, which uses Table 2's at ε = 0.01, as the authors did."
    )
    report.table(*verdicts)
    report.heading("The published scores beside ours")
    report.table(*beside_published(suites[paper.AS_RUN].comparison))
    for name, suite in suites.items():
        comparison = suite.comparison
        envs = (f"{problem} is {each.env}" for problem, each in paper.SUITES[name].items())
        report.heading(f"The problems {name}")
        report.paragraph(f"{_SUITE_NOTES[name]} {'; '.join(envs)}.")
        report.table(*comparison.table())
        report.heading("Table 2: fixed parameters", 3)
        header = ["problem", "entry", "values (α is for all tilings together)"]
        report.table(header, baseline_table(comparison.candidates).rows)
        report.heading("Figures 3 to 5", 3)
        report.figure(
            _lives(suite, [paper.SPECIALIST], seed, curves=True),
            "Figure 3. Left: a life of each specialist, with its signals from white (0) to black "
            "(1). Right: mean learning curves, with 95% bands.",
        )
        report.figure(
            _lives(suite, [paper.FROM_MAZE, paper.GENERIC], seed),
            "Figure 4. The Maze network and the two-task network on every problem.",
        )
        report.figure(
            _spreads(comparison),
            "Figure 5. Boxes hold the middle half of the lives, whiskers reach the worst and the "
            "best, and the dot is the mean.",
        )
    return report


def beside_published(comparison: Comparison) -> Table:
    """Each published mean, and ours for the same entry."""
    rows = [
        [problem, entry, score, f"{comparison.summary(problem, entry).mean:.1f}"]
        for problem, entries in paper.SCORES.items()
        for entry, score in entries.items()
        if (problem, entry) != (paper.MAZE, paper.FROM_MAZE)
    ]
    return Table(["problem", "entry", "published", "ours"], rows)


@styled
def _lives(suite: Suite, entries: list[str], seed: int, curves: bool = False) -> Picture:
    picture, comparison = style.new_picture(11, 11), suite.comparison
    colours = scores.colours_of(comparison.labels, comparison.against)
    grid = picture.add_gridspec(2 * len(suite.runners), 2, height_ratios=[1, 3] * 4)
    for row, (problem, runner) in enumerate(suite.runners.items()):
        for column, entry in enumerate(entries):
            trace = trace_life(runner, comparison.candidates[problem][entry], seed)
            above, below = (picture.add_subplot(grid[2 * row + i, column]) for i in (0, 1))
            life.draw_signals(above, trace)
            life.draw_outputs(below, trace, _OUTPUT_COLOURS)
            above.set(title=f"{problem}: {entry}", xticks=[])
            below.set_xlabel("episodes done")
            if row == 0:
                below.legend(below.lines, [style.SYMBOLS[name] for name in trace.outputs], ncols=3)
        if curves:
            axes: Any = picture.add_subplot(grid[2 * row : 2 * row + 2, 1])
            scores.draw_curves(axes, comparison.curves(problem), colours)
    if curves:
        style.add_legend(picture, colours)
    return picture


@styled
def _spreads(comparison: Comparison) -> Picture:
    picture = style.new_picture(11, 6)
    colours = scores.colours_of(comparison.labels, comparison.against)
    for problem, axes in zip(comparison.results, picture.subplots(2, 2).flat, strict=True):
        scores.draw_spread(axes, comparison.results[problem], colours)
        axes.set_title(problem)
    return picture
