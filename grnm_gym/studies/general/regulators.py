"""What recurrent regulators add to a general modulator, when the gradient search tunes them."""

import numpy as np

from grnm_gym.experiments import statistics
from grnm_gym.experiments.search import search
from grnm_gym.grn.modulator import Modulator
from grnm_gym.lives.workers import Workers
from grnm_gym.optimizers.gradient import MirroredES
from grnm_gym.reports.tables import Table
from grnm_gym.studies.general.fitness import losses_on, no_harm_loss
from grnm_gym.studies.general.tasks import ENDLESS, EPISODIC, Niche
from grnm_gym.studies.general.trials import trials

REGULATORS, _POPULATION, _BATCH = 3, 32, 12
_NICHE = Niche(ENDLESS + EPISODIC)


def regulators(pool: Workers, modulator: Modulator, seed: int, generations: int) -> Table:
    """Add regulators that hear every input and each other, and evolve only their links."""
    rows, columns = modulator.matrix.shape
    unit, random = modulator.matrix[0, 0], np.random.default_rng(seed)
    # Levels are shares of a total of about this, so a link from a regulator must be as much larger.
    total = modulator.matrix[:, 0].sum()
    start = np.pad(modulator.matrix, (0, REGULATORS))
    start[rows:, :columns] = random.normal(0, 0.2 * unit, (REGULATORS, columns))
    start[rows:, 0] = 0.3 * unit
    start[rows:, columns:] = np.diag(np.linspace(0.3, 0.95, REGULATORS)) * total
    scales = np.zeros(start.shape)
    scales[rows:, :columns], scales[1:, columns:] = 0.5 * unit, 0.25 * total

    def express(vector: np.ndarray) -> Modulator:
        return modulator.with_matrix(start + scales * vector.reshape(start.shape))

    def judge(vectors: list[np.ndarray], generation: int) -> np.ndarray:
        batch = trials(_NICHE, seed + 1, "evolve", _BATCH, generation)
        return -losses_on(batch, list(map(express, vectors)), pool, no_harm_loss).mean(axis=0)

    optimizer = MirroredES(np.zeros(start.size), 0.1, _POPULATION, seed=seed)
    found = express(search(optimizer, judge, generations=generations).best)
    batch = trials(_NICHE, seed, "validate", 20 * generations)
    without, added = losses_on(batch, [modulator, found], pool, no_harm_loss).T
    figures = (
        statistics.mean(without),
        statistics.mean(added),
        statistics.difference(added, without),
    )
    header = ["loss without regulators", f"with {REGULATORS}", "difference"]
    return Table(header, [[f"{each:.3f}" for each in figures]])
