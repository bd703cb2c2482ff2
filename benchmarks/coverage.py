"""How often each 95% interval holds the true value, by the shape of the scores and the lives."""

import numpy as np

from grnm_gym.experiments import statistics
from grnm_gym.reports.tables import Table

TRIALS, LIVES = 4000, (2, 3, 5, 10, 30, 100)
RANDOM = np.random.default_rng(2024)
COSTS = {
    "normal": lambda size: RANDOM.normal(9, 1, size),
    "exponential": lambda size: RANDOM.exponential(size=size),
    "log-normal, σ = 1": lambda size: RANDOM.lognormal(size=size),
}


def estimates(shape: str, lives: int) -> list[statistics.Estimate]:
    ours, theirs = COSTS[shape]((2, lives)) * [[-1], [-1.3]]
    return [
        statistics.mean(ours),
        statistics.interquartile_mean(ours),
        statistics.difference(ours, theirs),
        statistics.chance_of_improvement(ours, theirs),
        statistics.regret_ratio(ours, theirs, 0),
    ]


def coverage(shape: str, lives: int) -> str:
    truth = np.array(estimates(shape, 10**6))[:, :1]
    _, low, high = np.array([estimates(shape, lives) for _ in range(TRIALS)]).T
    shares = ((low <= truth) & (truth <= high)).mean(axis=1)
    return f"{100 * shares.min():.0f}–{shares.max():.0%}"


if __name__ == "__main__":
    rows = [[shape, *(coverage(shape, lives) for lives in LIVES)] for shape in COSTS]
    print(Table(["costs", *(f"{lives} lives" for lives in LIVES)], rows).markdown())
