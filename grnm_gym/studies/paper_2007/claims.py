"""The paper's claims, each as a gap that is positive if the claim holds."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import stdtrit
from scipy.stats import ttest_ind

from grnm_gym.experiments import statistics
from grnm_gym.experiments.statistics import CONFIDENCE, Estimate
from grnm_gym.reports.tables import Table
from grnm_gym.studies.paper_2007.experiments import Results
from grnm_gym.studies.paper_2007.published import GAINS, PLAIN, SINGLE
from grnm_gym.studies.paper_2007.runs import Cell

TWO, ONE = Cell("explore", "discrete"), Cell("exploit", "discrete")

# A section of the paper, the claim, what the gap is in, and the gap.
Claim = tuple[str, str, str, Estimate]


def across_runs(values: Any) -> Estimate:
    """The mean over runs with Student's interval. Fewer than three runs get no interval."""
    runs, mean = len(values), float(np.mean(values))
    if runs < 3:
        return Estimate(mean, math.nan, math.nan)
    reach = stdtrit(runs - 1, (1 + CONFIDENCE) / 2) * np.std(values, ddof=1) / math.sqrt(runs)
    return Estimate(mean, mean - float(reach), mean + float(reach))


def between_runs(first: np.ndarray, second: np.ndarray) -> Estimate:
    """How much higher the first mean is, with Welch's interval: the runs are not paired."""
    low, high = ttest_ind(first, second, equal_var=False).confidence_interval(CONFIDENCE)
    return Estimate(float(first.mean() - second.mean()), float(low), float(high))


def verdict(gap: Estimate) -> str:
    """By the 95% interval: "yes" if the claim holds, "no" if it is reversed, else "unclear"."""
    return "yes" if gap.low > 0 else "no" if gap.high < 0 else "unclear"


def spelt(estimate: Estimate) -> str:
    """With as many decimals as its size needs."""
    size = np.nanmax(np.abs(estimate))
    decimals = sum(size < limit for limit in (100, 4, 0.2))
    return format(estimate, f".{decimals}f")


def verdicts(results: Results) -> Table:
    """Every claim, with its gap across optimiser runs."""
    claims = [*_levels(results), *_exploration(results), *_fading(results), *_joined(results)]
    rows = [[section, text, verdict(gap), spelt(gap), unit] for section, text, unit, gap in claims]
    return Table(["section", "claim", "holds", "gap", "in"], rows)


def _levels(results: Results) -> Iterator[Claim]:
    plain, moved = results.of(PLAIN, "gain"), results.of(SINGLE, "gain", "discrete")
    for cell, gain, name in (
        (PLAIN, plain, "The plain network"),
        (SINGLE, moved, "The continuous-tuned one modulator"),
    ):
        gap = across_runs(gain - np.mean(GAINS[cell]))
        yield "4.2", f"{name} reaches Table 1's gain", "gain", gap

    none, two, one = (
        results.of(Cell(wiring, "continuous"), "weaker")
        for wiring in ("none", "explore", "exploit")
    )
    yield (
        "3.2",
        "On continuous actions, one modulator beats none",
        "weaker",
        between_runs(one, none),
    )
    yield "3.2", "On continuous actions, none beats two", "weaker", between_runs(none, two)

    text = "On discrete actions, the continuous-tuned one modulator"
    yield "4.2", f"{text} gains more than none", "gain", between_runs(moved, plain)
    evener = results.of(PLAIN, "imbalance"), results.of(SINGLE, "imbalance", "discrete")
    yield "4.2", f"{text} is better balanced", "imbalance", between_runs(*evener)


def _exploration(results: Results) -> Iterator[Claim]:
    def gap(first: Cell, second: Cell, measure: str, test: str = "own") -> Estimate:
        return between_runs(results.of(first, measure, test), results.of(second, measure, test))

    yield "3.1", "Two modulators gain less than none", "gain", gap(PLAIN, TWO, "gain")
    yield "3.1", "Evolved with two, a network explores more", "bits", gap(TWO, PLAIN, "entropy")
    faster = gap(TWO, PLAIN, "recovery", "swap")
    yield "3.1", "Evolved with two, it recovers faster from a swap", "income", faster
    yield "5", "Evolved with one, it explores less", "bits", gap(PLAIN, ONE, "entropy")
    for suffix, target in (("", "sensitivity"), ("-p", "firing probability")):
        more, less = (graft_effect(results, w + suffix, "entropy") for w in ("explore", "exploit"))
        text = f"All else fixed, input inhibiting the middle's {target} explores more"
        yield "4.1", text, "bits", across_runs(more)
        text = f"All else fixed, the middle exciting the output's {target} explores less"
        yield "5", text, "bits", across_runs(-less)


def graft_effect(
    results: Results, wiring: str, measure: str, readout: str = "potential"
) -> np.ndarray:
    """For each run, the mean over all strengths above zero, less the value at zero."""
    swept = results.sweep(wiring, measure, readout)
    return swept[:, 1:].mean(axis=1) - swept[:, 0]


def _fading(results: Results) -> Iterator[Claim]:
    ratios = results.ratios
    # Up to a half, a +2 action is restored within two turns, and 1 is no fading at all.
    biting = (ratios > 0.5) & (ratios < 1)
    none, two, one = (results.fading(cell)[:, biting].mean(axis=1) for cell in (PLAIN, TWO, SINGLE))
    text = "On use-it-or-lose-it,"
    yield (
        "5",
        f"{text} the continuous-tuned one modulator beats none",
        "gain",
        between_runs(one, none),
    )
    yield "5", f"{text} none beats two", "gain", between_runs(none, two)
    gains = np.concatenate([results.fading(cell) for cell in (PLAIN, TWO, SINGLE)])
    at_0, at_99, at_1 = (gains[:, ratios == ratio][:, 0] for ratio in (0, 0.99, 1))
    gap = across_runs(np.minimum(at_0, at_1) - at_99)
    yield "5", f"{text} gains fall towards a ratio of 0.99 and return at 1", "gain", gap


def champion(contests: list[dict[str, Any]], *kinds: str) -> np.ndarray:
    """The test lives of the entrant of these kinds that did best on the validation lives."""
    entrants = [contest[kind] for contest in contests for kind in kinds if kind in contest]
    return np.array(max(entrants, key=lambda entrant: entrant["validation"])["test"])


def _joined(results: Results) -> Iterator[Claim]:
    contests = results.steps["re-uptake"]
    driven = [contest for contest in contests if "driven" in contest]
    for rival, text in (("fixed", "its fixed twin"), ("steady", "its best steady rate")):
        gaps = [np.mean(each["driven"]["test"]) - np.mean(each[rival]["test"]) for each in driven]
        yield "6", f"A network with driven re-uptake beats {text}", "fitness", across_runs(gaps)
    gap = statistics.difference(champion(contests, "driven"), champion(contests, "fixed", "steady"))
    yield "6", "The best driven network beats the best fixed one (across agents)", "fitness", gap
