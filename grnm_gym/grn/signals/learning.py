"""Signals of a learner's last update: its TD error, and its visits and traces."""

import math

from grnm_gym.compiled.jit import Record
from grnm_gym.compiled.readings import TD_ERROR, TRACE_HERE, VISITS
from grnm_gym.grn.signals.base import share, signal, squashed, toward


@signal(TD_ERROR, life=["fast_error", "slow_error"])
def surprise(life: Record, episode: Record, readings: Record) -> float:
    """Recent |δ| against its long-run mean, as fast / (fast + slow)."""
    life.fast_error = toward(life.fast_error, abs(readings.td_error), 0.04)
    life.slow_error = toward(life.slow_error, abs(readings.td_error), 0.001)
    return share(life.fast_error, life.fast_error + life.slow_error)


@signal(TD_ERROR, life=["mean_error", "error_size"])
def error_sign(life: Record, episode: Record, readings: Record) -> float:
    """Mean δ over mean |δ|: 0 when things keep turning out worse than expected, 1 when better."""
    life.mean_error = toward(life.mean_error, readings.td_error, 0.01)
    life.error_size = toward(life.error_size, abs(readings.td_error), 0.01)
    return share(life.mean_error + life.error_size, 2 * life.error_size)


@signal(TD_ERROR, life=["usual_error"])
def news(life: Record, episode: Record, readings: Record) -> float:
    """The last δ against the usual |δ|: toward 0 after bad news, and toward 1 after good."""
    life.usual_error = toward(life.usual_error, abs(readings.td_error), 0.01)
    return squashed(readings.td_error, life.usual_error)


@signal(TD_ERROR, life=["lasting_error", "lasting_reward"])
def misfit(life: Record, episode: Record, readings: Record) -> float:
    """Mean |δ| against mean |reward|: it stays high where outcomes are noisy."""
    life.lasting_error = toward(life.lasting_error, abs(readings.td_error), 0.005)
    life.lasting_reward = toward(life.lasting_reward, abs(episode.reward), 0.005)
    return share(life.lasting_error, life.lasting_error + life.lasting_reward)


@signal(VISITS)
def novelty(life: Record, episode: Record, readings: Record) -> float:
    """How new this state and action are, as 1 / √(1 + visits)."""
    return 1 / math.sqrt(1 + readings.visits)


@signal(VISITS)
def familiarity(life: Record, episode: Record, readings: Record) -> float:
    """How often this state and action have been tried, as n / (n + 30)."""
    return readings.visits / (readings.visits + 30)


@signal(TRACE_HERE)
def revisit(life: Record, episode: Record, readings: Record) -> float:
    """The trace already on this state and action: high when the agent goes in circles."""
    return readings.trace_here
