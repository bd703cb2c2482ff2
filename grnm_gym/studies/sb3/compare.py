"""A modulator against SB3's defaults, a linear decay and the best constant multiplier."""

import hashlib
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from grnm_gym import checks, files
from grnm_gym.experiments import statistics
from grnm_gym.grn.loading import ModulatorLike, resolve
from grnm_gym.lives.workers import Workers
from grnm_gym.reports.tables import Table
from grnm_gym.wrappers.sb3 import NeuromodulationCallback

from grnm_gym.studies.sb3 import trials  # isort: skip (after the import that names the extra)

STARTS = (0.1, 1.0, 10.0)  # times SB3's default learning rate
MULTIPLIERS = (1, 3, 10)
RATES = tuple(sorted({round(start * each, 6) for start in STARTS for each in MULTIPLIERS}))
METHODS = ("constant", "linear decay", "best multiplier", "modulator")

_log = logging.getLogger(__name__)


class Training(NamedTuple):
    """One run. `method` is "constant", "decay" or "modulated"."""

    algorithm: str
    env_id: str
    method: str
    start: float
    seed: int


class _CurveFile(msgspec.Struct):
    curve: list[float]


# One score per seed, by a `Training`'s other fields.
Scores = dict[tuple[str, str, str, float], np.ndarray]


def run_trials(
    modulator: ModulatorLike,
    out: files.PathLike,
    seeds: Sequence[int] = range(10),
    workers: int | None = None,
) -> Scores:
    """Score every method. Each run keeps a file in `out`, and is not made again if it has one."""
    for seed in seeds:
        checks.whole("seed", seed, 0, 2**28)
    if len(seeds) < 2 or len(set(seeds)) < len(seeds):
        raise ValueError("give at least two seeds, each once")
    network = resolve(modulator)
    NeuromodulationCallback(network)  # fails now, not after the baselines
    # A hash of this names the modulator's files. Changing it would orphan those already saved.
    genome = getattr(network, "genome", None)
    form = (
        [genome, network.signals, network.outputs] if genome else network.to_dict(provenance=False)
    )
    labels = {
        "modulated": f"modulated-{hashlib.sha256(msgspec.json.encode(form)).hexdigest()[:12]}"
    }

    def score(training: Training) -> float:
        algorithm, env_id, method, start, seed = training
        path = Path(out, f"{algorithm}_{env_id}_{labels.get(method, method)}_{start:g}_{seed}.json")

        def train() -> _CurveFile:
            callback = NeuromodulationCallback(network) if method == "modulated" else None
            decay = method == "decay"
            return _CurveFile(
                trials.learning_curve(algorithm, env_id, start, seed, decay, callback)
            )

        return float(np.mean(files.read_or_make(path, "sb3-trial", 1, _CurveFile, train).curve))

    ways = [("constant", rate) for rate in RATES]
    ways += [(method, start) for method in ("decay", "modulated") for start in STARTS]
    keys = [(*case, *way) for case in cases() for way in ways]
    rows = []
    with Workers(workers) as pool:
        for seed in seeds:
            _log.info("seed %d: %d runs", seed, len(keys))
            rows.append(pool.map(score, [Training(*key, seed) for key in keys]))
    return dict(zip(keys, np.transpose(rows), strict=True))


def cases() -> list[tuple[str, str]]:
    """Each algorithm with each of its envs."""
    return [(name, env_id) for name, setup in trials.SETUPS.items() for env_id in setup.env_ids]


def summary(scores: Scores) -> Table:
    """Means over all cases, on a scale from each case's worst constant rate (0) to its best (1)."""
    pooled = np.mean([_scaled(scores, case) for case in cases()], axis=0)
    lines = [*pooled.swapaxes(0, 1), pooled.mean(axis=1)]
    rows = [
        [label, *(f"{statistics.mean(each):.2f}" for each in line)]
        for label, line in zip([*(f"{start:g}×" for start in STARTS), "all"], lines, strict=True)
    ]
    return Table(["start", *METHODS], rows)


def details(scores: Scores) -> Table:
    """Mean returns in each case, and what the modulator gains over leaving the rate alone."""
    rows = []
    for case in cases():
        default = scores[*case, "constant", 1.0]
        multiplier = best_multiplier(scores, case[0])
        for start, line in zip(
            STARTS, _by_method(scores, case, multiplier).swapaxes(0, 1), strict=True
        ):
            constant, modulated = line[0], line[-1]
            gain, loss = (statistics.difference(each, constant) for each in (modulated, default))
            means = [f"{each.mean():.3g}" for each in line]
            means[2] += f" (×{multiplier})"
            recovered = f"{gain.value / loss.value:.0%}" if loss.low > 0 else "no clear loss"
            rows.append(
                [*case, f"{start:g}×", *means, f"{gain:.3g}", None if start == 1 else recovered]
            )
    return Table(["algorithm", "env", "start", *METHODS, "gain", "recovered"], rows)


def best_multiplier(scores: Scores, algorithm: str) -> int:
    """The one that did best for this algorithm over all starts, chosen with hindsight."""
    own = [case for case in cases() if case[0] == algorithm]
    return max(MULTIPLIERS, key=lambda each: np.mean([_scaled(scores, c, each)[2] for c in own]))


def _by_method(scores: Scores, case: tuple[str, str], multiplier: int) -> np.ndarray:
    """Scores of shape (methods, starts, seeds)."""
    ways = [("constant", 1), ("decay", 1), ("constant", multiplier), ("modulated", 1)]
    return np.array(
        [[scores[*case, way, round(start * factor, 6)] for start in STARTS] for way, factor in ways]
    )


def _scaled(scores: Scores, case: tuple[str, str], multiplier: int | None = None) -> np.ndarray:
    means = [scores[*case, "constant", rate].mean() for rate in RATES]
    raw = _by_method(scores, case, multiplier or best_multiplier(scores, case[0]))
    return (raw - min(means)) / np.ptp(means)
