"""The 2015 paper's three signals. They depend on the scale of rewards and on the task."""

import math

import numpy as np

from grnm_gym.compiled.jit import Record, inlined
from grnm_gym.compiled.readings import NORMS
from grnm_gym.grn.signals.base import signal

WINDOW = 25
_WINDOW = np.dtype(
    [("values", np.float64, (WINDOW,)), ("plain", np.float64), ("weighted", np.float64)]
)
_WINDOW_SHARES = np.array([0.0] + [2 / (n * (n + 1)) for n in range(1, WINDOW + 1)])


@inlined
def _smoothed(window: Record, t: int, value: float) -> float:
    """The mean of this episode's last 25 values, with weights 1, 2, ... rising to the newest."""
    if t == 1:
        window.plain = window.weighted = 0.0
    slot, count = np.uint64(t) % np.uint64(WINDOW), min(t, WINDOW)
    if t > WINDOW:
        window.weighted -= window.plain
        window.plain -= window.values[slot]
    window.values[slot] = value
    window.plain += value
    window.weighted += count * value
    return window.weighted * _WINDOW_SHARES[np.uint64(count)]


@signal(NORMS, episode=[("quality_window", _WINDOW)])
def quality(life: Record, episode: Record, readings: Record) -> float:
    """The paper's: how far the weights along the trace are from negative."""
    alignment = readings.w_dot_e / max(readings.w_dot_w * readings.e_dot_e, 1e-5)
    return _smoothed(episode.quality_window, episode.t, max(0.0, 1 + 1000 * alignment))


@signal(NORMS, episode=[("mass_window", _WINDOW)])
def trace_mass(life: Record, episode: Record, readings: Record) -> float:
    """The paper's: falls as traces cover more of the table."""
    mass = _smoothed(episode.mass_window, episode.t, readings.trace_sum)
    scaled = mass * (50 / readings.weight_count)
    return 1 - scaled * scaled


@signal(life=["t_max", "time_factor"], episode=[("bell", np.float64), ("bell_ratio", np.float64)])
def episode_time(life: Record, episode: Record, readings: Record) -> float:
    """The paper's: 1 - exp(-(t / t_max)²)."""
    # Consecutive squares differ by consecutive odd numbers, so two products replace the exp.
    if episode.t == 1:
        episode.bell = episode.bell_ratio = math.exp(-1 / (life.t_max * life.t_max))
        life.time_factor = episode.bell * episode.bell
    elif episode.bell > 1e-20:
        episode.bell_ratio *= life.time_factor
        episode.bell *= episode.bell_ratio
    return 1 - episode.bell
