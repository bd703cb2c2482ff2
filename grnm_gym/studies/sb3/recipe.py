"""What the shipped modulator "sb3" is made of: a gate for each algorithm, with gains behind it.

A gain is what a signal adds to an output, in the output's own `unit`, as it goes from 0 to 1.
Multiples add on a natural log scale. So a gain on a log-scaled signal is a power law.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from grnm_gym.grn.modulator import Modulator
from grnm_gym.grn.outputs import SWITCH_POWER, Output

_SPEED = 300.0  # the normaliser's weight: so large that the outputs follow the signals at once
_LEAK = 1.011  # the level, against the normaliser's, at which an output is in the middle


def _multiple(name: str, most: float) -> Output:
    return Output(name, 1 / most, most, "log_switch", relative=True)


OUTPUTS = (
    _multiple("learning_rate", 100),
    _multiple("n_steps", 100),
    _multiple("gamma_horizon", 10),
    _multiple("gae_horizon", 10),
    Output("added_ent_coef", -0.05, 0.05, "switch"),
    _multiple("clip_range", 2),
    _multiple("return_spread", 10),
    _multiple("target_update_interval", 1000),
    _multiple("gradient_steps", 16),
    _multiple("exploration_rate", 5),
)
_ENTROPY_UNIT = 0.01

# Where each signal usually stands, and about how far it strays from there.
_USUAL = {
    "constant": (0.0, 0.4),
    "steps_taken": (0.4, 0.12),
    "budget": (0.48, 0.12),
    "budget_used": (0.5, 0.3),
    "own_rate": (0.5, 0.1),
    "own_rollout": (0.5, 0.12),
    "own_target_lag": (2 / 3, 0.15),
    "own_replay_ratio": (0.5, 0.12),
    "continuous_actions": (0.6, 0.5),
    "action_size": (0.2, 0.3),
    "episode_length": (0.5, 0.12),
    "terminating": (0.4, 0.45),
    "reward_balance": (0.5, 0.35),
    "reward_flatness": (0.3, 0.4),
    "policy_entropy": (0.6, 0.15),
    "explained_variance": (0.7, 0.3),
    "horizon_gap": (0.1, 0.15),
    "kl_per_rate": (0.45, 0.15),
}
# The gain that makes an output follow a log-scaled signal of so many decades, to the power 1.
_FOUR, _SIX = 4 * math.log(10), 6 * math.log(10)


class Gate(NamedTuple):
    """One algorithm's part of the network.

    Attributes:
        name: The signal that opens it.
        first: For each output that it moves, the gains that the search starts from. No others
            are searched, because a few thousand noisy lives cannot settle more.
        margin: Gains that are added to the search's answer, and are not searched.
    """

    name: str
    first: Mapping[str, Mapping[str, float]]
    margin: Mapping[str, Mapping[str, float]] = frozendict()

    @property
    def heard(self) -> tuple[str, ...]:
        """Its signals, with the constant first."""
        return tuple(s for s in _USUAL if any(s in gains for gains in self.first.values()))

    def gains(self, vector: np.ndarray | float, with_margin: bool = False) -> np.ndarray:
        """The (outputs, signals) gains at a point of the search, where 0 gives the first ones."""
        steps, gains = iter(np.zeros(self.size) + vector), np.zeros((len(OUTPUTS), len(self.heard)))
        for row, output in zip(gains, OUTPUTS, strict=True):
            unit = 0.4 if output.name == "clip_range" else 1.0
            for signal, first in self.first.get(output.name, {}).items():
                row[self.heard.index(signal)] = first + unit * next(steps) / _USUAL[signal][1]
            for signal, added in self.margin.get(output.name, {}).items():
                row[self.heard.index(signal)] += with_margin * added
        return gains

    @property
    def size(self) -> int:
        """How many numbers the search has."""
        return sum(map(len, self.first.values()))


GATES = {
    "PPO": Gate(
        "clipped",
        {
            "learning_rate": {"constant": 0.5, "budget_used": -2.4, "terminating": -0.3}
            | {"own_rate": -0.5 * _SIX, "kl_per_rate": -0.45 * _FOUR, "budget": -0.15 * _FOUR}
            | {"continuous_actions": 0.0},
            "n_steps": {"constant": -1.05, "steps_taken": 0.5 * _FOUR, "own_rollout": -0.75 * _SIX}
            | {"action_size": 0.0},
            "gamma_horizon": {"constant": -0.15, "terminating": 0.6, "episode_length": 0.2 * _FOUR}
            | {"horizon_gap": 0.8},
            "gae_horizon": {"constant": -0.25, "explained_variance": -0.3},
            "added_ent_coef": {"constant": 0.0, "budget_used": -0.5, "reward_flatness": 0.3}
            | {"policy_entropy": 0.0},
            "clip_range": {"constant": 0.0},
            "return_spread": {"constant": 0.0},
        },
        # The search's own answer learns so boldly that some final policies are poor on Pendulum
        # and InvertedDoublePendulum. This was chosen on those two validation tasks.
        margin={
            "learning_rate": {"constant": -0.7, "terminating": 0.7, "budget_used": -0.5},
            "n_steps": {"constant": 0.25},
        },
    ),
    "A2C": Gate(
        "unclipped",
        {
            "learning_rate": {"constant": 0.1, "budget_used": -1.5, "own_rate": -0.85 * _SIX},
            "n_steps": {"constant": 1.3, "steps_taken": 0.35 * _FOUR, "own_rollout": -0.6 * _SIX},
            "gamma_horizon": {"constant": -0.4, "terminating": 0.6},
            "gae_horizon": {"constant": -1.0},
            "added_ent_coef": {"constant": 0.0, "budget_used": -0.2},
            "return_spread": {"constant": 0.3},
        },
    ),
    "DQN": Gate(
        "replayed",
        {
            "learning_rate": {"constant": 1.9, "budget_used": -2.0, "own_rate": -0.8 * _SIX}
            | {"budget": -0.3 * _FOUR},
            "gamma_horizon": {"constant": -0.2, "terminating": 0.4},
            "target_update_interval": {"constant": -4.3, "own_target_lag": -1.0 * _SIX}
            | {"steps_taken": 0.4 * _FOUR},
            "gradient_steps": {"constant": 0.7, "own_replay_ratio": -0.8 * _FOUR},
            "exploration_rate": {"constant": 0.0, "budget_used": -0.8, "reward_balance": 0.0},
        },
    ),
}


def assemble(vectors: Mapping[str, np.ndarray], with_margins: bool = False) -> Modulator:
    """The network whose gates stand at these points of their searches, by algorithm."""
    # In its middle, a switch goes SWITCH_POWER / 2 half-ranges for each unit of relative level.
    halves = [math.log(o.high) if o.logarithmic else o.high / _ENTROPY_UNIT for o in OUTPUTS]
    per_gain = _LEAK / (SWITCH_POWER / 2 * np.c_[halves])
    inputs, columns = ["constant"], [np.full((len(OUTPUTS), 1), _LEAK)]
    for algorithm, gate in GATES.items():
        gains = gate.gains(vectors.get(algorithm, 0.0), with_margins)
        gains[:, 0] -= gains @ [_USUAL[each][0] for each in gate.heard]
        inputs += [f"{gate.name}*{each}" for each in gate.heard]
        columns.append(per_gain * gains)
    weights = _SPEED * np.vstack([np.eye(len(inputs))[0], np.hstack(columns)])
    return Modulator(weights=weights, signals=inputs, outputs=OUTPUTS)
