"""Which of its signals each expert of a modulator needs."""

import logging
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from grnm_gym.experiments import statistics
from grnm_gym.experiments.statistics import Estimate
from grnm_gym.grn.modulator import Modulator
from grnm_gym.grn.sources import factors_of
from grnm_gym.lives.trace import sample_signals
from grnm_gym.lives.workers import Workers
from grnm_gym.reports.tables import Table
from grnm_gym.studies.general.experts import Expert
from grnm_gym.studies.general.fitness import losses_on, no_harm_loss
from grnm_gym.studies.general.recipes import RECIPES
from grnm_gym.studies.general.trials import Trial, trials

TOGETHER = "the unclear ones together"

_log = logging.getLogger(__name__)


def ablation(pool: Workers, modulators: Mapping[str, Modulator], seed: int, size: int) -> Table:
    """The rise in loss when an expert hears only a signal's mean, on 40 × `size` of its tasks."""
    rises = {}
    for name, whole in modulators.items():
        recipe = RECIPES[name]
        for expert in recipe.experts:
            _log.info("%s", column := f"{name}: {expert.gate.replace('*', ', ')}")
            if not set(expert.inputs(pruned=True)) <= set(whole.inputs):
                raise ValueError(f"the ablation needs what `grnm generic-evolve {name}` makes")
            batch = trials(expert.niche, seed, "validate", 80 * size, 0, recipe.host)
            rises[column] = _rises(pool, whole, expert, batch[: 40 * size], batch[40 * size :])
    signals = sorted({signal for column in rises.values() for signal in column} - {TOGETHER})
    rows = [
        [row, *(f"{column[row]:.2f}" if row in column else "" for column in rises.values())]
        for row in (*signals, TOGETHER)
    ]
    return Table(["signal held", *rises], rows)


def _rises(
    pool: Workers, whole: Modulator, expert: Expert, first: list[Trial], second: list[Trial]
) -> dict[str, Estimate]:
    """Each signal alone, and then, on other tasks, all whose effect was unclear."""
    signals = list(dict.fromkeys(each for heard in expert.hears for each in factors_of(heard)))
    lives = [sample_signals(trial.runner(), whole, 0) for trial in first[: len(first) // 20]]

    def without(names: list[str]) -> Modulator:
        means = {name: np.mean([life[name].mean() for life in lives]) for name in names}
        return held(whole, expert.gate, means)

    intact, *cut = losses_on(
        first, [whole, *(without([each]) for each in signals)], pool, no_harm_loss
    ).T
    rises = {s: statistics.difference(each, intact) for s, each in zip(signals, cut, strict=True)}
    unclear = without([signal for signal, rise in rises.items() if rise.low <= 0])
    return rises | {
        TOGETHER: statistics.difference(*losses_on(second, [unclear, whole], pool, no_harm_loss).T)
    }


def held(modulator: Modulator, gate: str, values: Mapping[str, Any]) -> Modulator:
    """The modulator, with constants in place of some signals wherever they are behind this gate."""
    weights, inputs = modulator.matrix.copy(), list(modulator.inputs)
    for column, name in enumerate(inputs):
        if name.startswith(f"{gate}*"):
            factors = factors_of(name)
            weights[:, column] *= math.prod(values.get(factor, 1.0) for factor in factors)
            inputs[column] = "*".join("constant" if f in values else f for f in factors)
    return Modulator(weights=weights, signals=inputs, outputs=modulator.outputs)
