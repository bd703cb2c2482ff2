"""Which of its signals each expert of a modulator needs."""

from __future__ import annotations

import logging
from collections.abc import Mapping

import numpy as np

from grnm_gym.experiments import statistics
from grnm_gym.experiments.tables import Table
from grnm_gym.experiments.trace import sample_signals
from grnm_gym.experiments.transfer.fitness import loss, regret_ratios
from grnm_gym.experiments.transfer.recipes import RECIPES
from grnm_gym.experiments.transfer.trials import trials
from grnm_gym.experiments.workers import Workers
from grnm_gym.grn.modulator import Modulator
from grnm_gym.grn.sources import factors_of
from grnm_gym.grneat.receptors import gains_of, genome_of_gains

_log = logging.getLogger(__name__)


def ablation(pool: Workers, modulators: Mapping[str, Modulator], seed: int, size: int) -> Table:
    """The rise in loss when an expert hears only a signal's mean, on 80 × `size` of its tasks."""
    rises: dict[str, dict[str, str]] = {}
    for name, whole in modulators.items():
        recipe = RECIPES[name]
        for expert in recipe.experts:
            _log.info("%s", column := f"{name}: {expert.gate.replace('*', ', ')}")
            if not set(expert._replace(spares=()).receptors) <= set(whole.receptors):
                raise ValueError(f"the ablation needs what `grnm generic-evolve {name}` makes")
            batch = trials(expert.niche, seed, "validate", 80 * size, 0, recipe.plain_share)
            lives = [sample_signals(trial.runner(), whole, 0) for trial in batch[: 2 * size]]
            signals = list(dict.fromkeys(each for x in expert.hears for each in factors_of(x)))
            means = {each: np.mean([life[each].mean() for life in lives]) for each in signals}
            cut = [held(whole, expert.gate, each, float(means[each])) for each in signals]
            losses = loss(regret_ratios(pool, [whole, *cut], batch))
            rises[column] = {
                signal: f"{statistics.difference(losses[:, index], losses[:, 0]):.2f}"
                for index, signal in enumerate(signals, 1)
            }
    signals = sorted({signal for column in rises.values() for signal in column})
    rows = [[signal, *(column.get(signal, "") for column in rises.values())] for signal in signals]
    return Table(["signal held", *rises], rows)


def held(modulator: Modulator, gate: str, signal: str, value: float) -> Modulator:
    """The modulator, with a constant in place of a signal wherever it is behind this gate."""
    if (found := gains_of(modulator.genome)) is None:
        raise ValueError("the ablation needs modulators that `grnm generic-evolve` made")
    (gains, targets), receptors = found, list(modulator.receptors)
    for index, receptor in enumerate(receptors):
        if receptor.startswith(f"{gate}*") and signal in (factors := factors_of(receptor)):
            gains[index] *= value
            receptors[index] = "*".join("constant" if f == signal else f for f in factors)
    genome = genome_of_gains(gains, targets, len(modulator.outputs) + 1, modulator.genome.delta)
    return Modulator(genome, receptors, modulator.outputs)
