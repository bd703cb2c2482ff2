"""The numbers that evolution sets in a spiking network, and their ranges."""

from typing import NamedTuple


class Range(NamedTuple):
    """Evolution searches from `low` to `high`. By hand, any value from 0 to `limit` is valid."""

    low: float
    high: float
    start: float
    limit: float = 1.0
    log: bool = True


_LARGE = 1e3

NEURON = {
    "threshold": Range(0.1, 16, 1, _LARGE),
    "input_leak": Range(1e-4, 1, 1e-3),
    "middle_leak": Range(1e-4, 1, 1e-3),
    "output_leak": Range(1e-5, 1, 3e-4),
    "leak_step": Range(1e-4, 1, 0.01),
    "firing_probability": Range(0.2, 1, 0.7, log=False),
    "need_gain": Range(0.1, 8, 2, _LARGE),
    "need_exponent": Range(0.1, 8, 1, _LARGE),
    "satisfaction_gain": Range(1e-4, 2, 0.01, _LARGE),
    "connectivity": Range(0.6, 1, 0.9, log=False),
    "middle_weight": Range(0.02, 1, 0.4),
    "output_weight": Range(0.01, 0.9, 0.2),
    "weight_spread": Range(0, 1, 0.5, log=False),
}
PLASTICITY = {
    "normalisation": Range(1e-3, 1, 0.3),
    "middle_pre_step": Range(1e-5, 1, 0.001),
    "middle_pre_decay": Range(0.01, 1, 0.1),
    "middle_post_step": Range(1e-5, 1, 0.001),
    "middle_post_decay": Range(0.01, 1, 0.1),
    "output_pre_step": Range(1e-4, 1, 0.01),
    "output_pre_decay": Range(0.01, 1, 0.1),
    "output_post_step": Range(1e-5, 1, 0.001),
    "output_post_decay": Range(0.001, 1, 0.1),
}
# The searched ranges stop short of zero, so that evolution cannot simply remove a modulator.
MODULATION = {
    "secretion": Range(0.02, 1, 0.2),
    "reuptake": Range(0.005, 1, 0.1),
    "receptor_strength": Range(0.1, 10, 0.5, _LARGE),
}
SATIETY = {
    "satiety_gain": Range(1e-4, 1, 0.003),
    "satiety_tolerance": Range(1, 300, 30, 1e6),
}
CONTINUOUS = {"output_gain": Range(0.5, 64, 4, _LARGE)}

# These do nothing once an agent is wired.
AT_BIRTH = ("connectivity", "middle_weight", "weight_spread")

RANGES = NEURON | PLASTICITY | MODULATION | SATIETY | CONTINUOUS
