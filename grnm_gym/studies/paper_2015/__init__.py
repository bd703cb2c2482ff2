"""Cussat-Blanc and Harrington (2015), "Genetically-regulated neuromodulation", sections 6 to 8."""

from grnm_gym.studies.paper_2015 import claims, report
from grnm_gym.studies.paper_2015.experiments import Size, run_suite
from grnm_gym.studies.paper_2015.published import AS_RUN, SUITES
from grnm_gym.studies.reproduce import Findings, Study

MODES = {
    "quick": Size(population=60, generations=12, runs=3, random_networks=150, budget=500),
    "medium": Size(population=120, generations=50, runs=9, random_networks=1000, budget=2000),
    "raced": Size(500, 150, runs=25, random_networks=3375, budget=10_000),
    "full": Size(500, 150, runs=25, random_networks=3375, budget=10_000, shortcuts=False),
}


def reproduce(study: Study) -> Findings:
    """Run the suites of tasks, and judge the paper's claims."""
    chosen = [AS_RUN] if study.mode == "raced" else SUITES
    suites = {name: run_suite(study, name, SUITES[name]) for name in chosen}
    comparisons = {name: suite.comparison for name, suite in suites.items()}
    verdicts = claims.verdicts(comparisons)
    figures = {name: comparison.to_dict() for name, comparison in comparisons.items()}
    return Findings(verdicts, report.write(study, suites, verdicts), figures)
