"""Parussel and Cañamero (2007), "Biasing neural networks towards exploration or exploitation"."""

from grnm_gym.studies.paper_2007 import claims, report
from grnm_gym.studies.paper_2007.experiments import Size, run_all
from grnm_gym.studies.reproduce import Findings, Study

_ALL_RATIOS = tuple(step / 100 for step in range(101))

MODES = {
    "quick": Size(agents=450, ratios=(0, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98, 0.99, 1)),
    "medium": Size(agents=450, ratios=_ALL_RATIOS),
    "full": Size(agents=450, ratios=_ALL_RATIOS, evolve=True),
}


def reproduce(study: Study) -> Findings:
    """Measure every optimiser run's network, and judge the paper's claims."""
    results = run_all(study)
    verdicts = claims.verdicts(results)
    return Findings(verdicts, report.write(study, results, verdicts), results.steps)
