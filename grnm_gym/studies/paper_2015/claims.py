"""The paper's claims, each as comparisons that our results can bear out or reverse."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from grnm_gym.experiments import statistics
from grnm_gym.experiments.comparison_results import Comparison
from grnm_gym.experiments.statistics import Estimate
from grnm_gym.lives.result import Result
from grnm_gym.reports.tables import Table
from grnm_gym.studies.paper_2015.published import (
    ACROBAT,
    AS_RUN,
    CAR,
    DESCRIBED,
    FROM_MAZE,
    GENERIC,
    MAZE,
    PUDDLE,
    RANDOM,
    SPECIALIST,
    TABLE_2,
    TUNED,
)

FIXED = "fixed"  # stands for the baseline that a claim is being judged against
ALL = (CAR, MAZE, PUDDLE, ACROBAT)

# A column of verdicts each: the suite, and its baseline.
READINGS = {
    "as described": (DESCRIBED, TUNED),
    "as run, same ε": (AS_RUN, TUNED),
    "as run, the paper's baseline": (AS_RUN, TABLE_2),
}


def _mean(ours: Result, theirs: Result) -> Estimate:
    return statistics.difference(ours.scores, theirs.scores)


def _worst(ours: Result, theirs: Result) -> Estimate:
    return statistics.worst_tenth_difference(ours.scores, theirs.scores)


def _early(ours: Result, theirs: Result) -> Estimate:
    """Steps saved in episodes 2 to 5."""
    return statistics.difference(*(-each.lengths[:, 1:5].mean(axis=1) for each in (ours, theirs)))


class Claim(NamedTuple):
    """On each problem, each of `winners` beats each of `losers`; or with `or_ties`, is no worse."""

    section: str
    text: str
    problems: Sequence[str]
    winners: Sequence[str]
    losers: Sequence[str]
    measure: Callable[[Result, Result], Estimate] = _mean
    or_ties: bool = False


CLAIMS = (
    Claim(
        "6.1", "The specialist beats fixed parameters on Mountain Car", [CAR], [SPECIALIST], [FIXED]
    ),
    Claim("6.2", "Fixed parameters beat the specialist on Maze", [MAZE], [FIXED], [SPECIALIST]),
    Claim(
        "6.2",
        "The Maze specialist is faster in episodes 2 to 5",
        [MAZE],
        [SPECIALIST],
        [FIXED],
        _early,
    ),
    Claim(
        "6.3",
        "The specialist is no worse than fixed parameters on Puddle World",
        [PUDDLE],
        [SPECIALIST],
        [FIXED],
        or_ties=True,
    ),
    Claim("6.3", "Its worst case there is better", [PUDDLE], [SPECIALIST], [FIXED], _worst),
    Claim(
        "6.4", "The specialist beats fixed parameters on Acrobat", [ACROBAT], [SPECIALIST], [FIXED]
    ),
    Claim(
        "7",
        "The Maze network beats fixed parameters on Mountain Car and Acrobat",
        [CAR, ACROBAT],
        [FROM_MAZE],
        [FIXED],
    ),
    Claim("7", "It loses to them on Puddle World", [PUDDLE], [FIXED], [FROM_MAZE]),
    Claim(
        "7, 8",
        "Neither transferred network beats a specialist",
        ALL,
        [SPECIALIST],
        [FROM_MAZE, GENERIC],
        or_ties=True,
    ),
    Claim(
        "8",
        "The two-task network is never worse than the best random one",
        ALL,
        [GENERIC],
        [RANDOM],
        or_ties=True,
    ),
    Claim(
        "8",
        "It beats the Maze network on Puddle World and Acrobat",
        [PUDDLE, ACROBAT],
        [GENERIC],
        [FROM_MAZE],
    ),
    Claim(
        "8",
        "It beats fixed parameters on Mountain Car and Acrobat",
        [CAR, ACROBAT],
        [GENERIC],
        [FIXED],
    ),
    Claim("8", "It loses to them on Maze and Puddle World", [MAZE, PUDDLE], [FIXED], [GENERIC]),
    Claim(
        "9",
        "Every evolved network has a better worst case than fixed parameters",
        ALL,
        [SPECIALIST, FROM_MAZE, GENERIC],
        [FIXED],
        _worst,
    ),
)


def verdicts(comparisons: Mapping[str, Comparison]) -> Table:
    """Every claim under every reading of the suites that were run, given their comparisons."""
    readings = {
        name: (comparisons[suite], baseline)
        for name, (suite, baseline) in READINGS.items()
        if suite in comparisons
    }
    rows = [[c.section, c.text, *(judge(c, *each) for each in readings.values())] for c in CLAIMS]
    return Table(["section", "claim", *readings], rows)


def judge(claim: Claim, comparison: Comparison, baseline: str) -> str:
    """By 95% intervals: "yes" if all parts hold, "no" if any is reversed, else "unclear"."""
    gaps = []
    for problem in claim.problems:
        results = comparison.results[problem] | {FIXED: comparison.results[problem][baseline]}
        # On Maze, the Maze network is the specialist.
        winners, losers = (
            [label for label in side if (problem, label) != (MAZE, FROM_MAZE)]
            for side in (claim.winners, claim.losers)
        )
        gaps += [claim.measure(results[a], results[b]) for a in winners for b in losers]
    reversals = sum(gap.high < 0 for gap in gaps)
    held = len(gaps) - reversals if claim.or_ties else sum(gap.low > 0 for gap in gaps)
    if held == len(gaps):
        return "yes"
    verdict = "no" if reversals else "unclear"
    return verdict if len(gaps) == 1 else f"{verdict} ({held} of {len(gaps)} hold)"
