"""The paper's problems and figures.

Scores are the means of 100 runs behind its Figure 5, from the authors' LaTeX source. They, and
the ε that each run used, come from github.com/scussatb/GRNRL, commit bd0db430.
"""

from typing import NamedTuple

CAR, MAZE, PUDDLE, ACROBAT = "Mountain Car", "Maze", "Puddle World", "Acrobat"
DESCRIBED, AS_RUN = "as described", "as run"

# The entries on each problem.
SPECIALIST, FROM_MAZE, GENERIC = "specialist", "Maze network", "two-task network"
RANDOM, TUNED, TABLE_2, TUNED_WITH_EPSILON = "random network", "tuned", "Table 2", "tuned with ε"


class Problem(NamedTuple):
    """An env, with the ε of the networks and the ε of Table 2's fixed parameters."""

    env: str
    epsilon: float = 0.1
    fixed_epsilon: float = 0.1
    bias: bool = False


SUITES = {
    DESCRIBED: {
        CAR: Problem("grnm/MountainCar-v0"),
        MAZE: Problem("grnm/Maze-v0"),
        PUDDLE: Problem("grnm/PuddleWorld-v0"),
        ACROBAT: Problem("grnm/Acrobot-v0"),
    },
    AS_RUN: {
        CAR: Problem("grnm/MountainCar-v0", 0.01, 0.01, bias=True),
        MAZE: Problem("grnm/CostMaze-v0", 0.3, 0.01),
        PUDDLE: Problem("grnm/RewardField-v0", 0.3, 0.01),
        ACROBAT: Problem("grnm/SwingPendulum-v0", 0.3, 0.01),
    },
}

# Table 2's α, γ and λ. Its α is per weight, so it is multiplied here by the 10 tilings.
PARAMETERS = {
    CAR: (0.714286, 1.0, 0.928571),
    MAZE: (1.0, 0.928571, 0.928571),
    PUDDLE: (0.571428, 0.928571, 0.5),
    ACROBAT: (0.5, 0.928571, 0.785714),
}

SCORES = {
    CAR: {SPECIALIST: -170.5, FROM_MAZE: -225.3, GENERIC: -228.3, TABLE_2: -294.2},
    MAZE: {SPECIALIST: -56.8, FROM_MAZE: -56.8, GENERIC: -83.5, TABLE_2: -53.2},
    PUDDLE: {SPECIALIST: 661.9, FROM_MAZE: 533.7, GENERIC: 569.5, TABLE_2: 639.0},
    ACROBAT: {SPECIALIST: 420.1, FROM_MAZE: 320.0, GENERIC: 330.0, TABLE_2: 231.9},
}
