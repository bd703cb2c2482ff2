"""Signals from counting an env's discrete states and actions, which any agent's wrapper can do."""

import math

import numpy as np

from grnm_gym.compiled.jit import Record, inlined
from grnm_gym.compiled.readings import MOVES
from grnm_gym.compiled.trig import log
from grnm_gym.grn.signals.base import signal
from grnm_gym.grn.signals.foresight import MOVES_KEPT, differs_from_last, share_differing

# Counts are hashed into tables of these prime sizes.
MOVE_SLOTS, STATE_SLOTS = 8191, 4093
_MOST_VISITS = 3000
# A smaller learning rate than this suggests a neural network, whatever the observations.
LEAST_TABLE_RATE = 0.005


@inlined
def _counted(counts: np.ndarray, key: int) -> float:
    slot = np.uint64(key) % np.uint64(len(counts))
    counts[slot] = min(counts[slot] + 1, _MOST_VISITS)
    return log(1.0 * counts[slot]) * (1 / math.log(_MOST_VISITS))


@signal(MOVES, life=["table_like"])
def countable(life: Record, episode: Record, readings: Record) -> float:
    """1 if states and actions are discrete, and the agent's own rate suits a table; else 0."""
    return life.table_like if episode.counted else 0.0


@signal(MOVES)
def uncountable(life: Record, episode: Record, readings: Record) -> float:
    """1 - `countable`."""
    return 1 - life.table_like if episode.counted else 1.0


@signal(MOVES, life=[("move_counts", np.uint16, (MOVE_SLOTS,))])
def move_visits(life: Record, episode: Record, readings: Record) -> float:
    """How often this action has been taken in this state, as log n / log 3000."""
    return _counted(life.move_counts, episode.move) if episode.counted else 0.0


@signal(MOVES, life=[("state_counts", np.uint16, (STATE_SLOTS,))])
def state_visits(life: Record, episode: Record, readings: Record) -> float:
    """How often the next state has been reached, likewise."""
    return _counted(life.state_counts, episode.next_state) if episode.counted else 0.0


@signal(MOVES, life=["repeated", "differed", ("last_results", np.float64, (MOVES_KEPT, 3))])
def move_randomness(life: Record, episode: Record, readings: Record) -> float:
    """As `chance`, from the env's own states. 0 unless they are discrete."""
    if episode.counted:
        outcome = 1.0 * episode.next_state
        differs = differs_from_last(life.last_results, 1.0 * episode.move, outcome, episode.reward)
        life.repeated, life.differed = share_differing(life.repeated, life.differed, differs)
    return 1.1 * life.differed / (life.differed + 0.1)


@signal(life=["alpha_level"])
def own_alpha(life: Record, episode: Record, readings: Record) -> float:
    """The agent's starting learning rate on a log scale, from 0 at 0.001 to 1 at 1."""
    return life.alpha_level


@signal(life=["epsilon_level"])
def own_epsilon(life: Record, episode: Record, readings: Record) -> float:
    """The agent's starting ε, likewise."""
    return life.epsilon_level
