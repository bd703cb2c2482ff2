"""Where `evolve`'s default search begins for our linear learners, and what it must beat."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from grnm_gym.compiled.readings import LEVERS, PARAMETERS, TUNABLE
from grnm_gym.experiments import tune
from grnm_gym.experiments.objectives import Objective
from grnm_gym.grn.interface import BaseModulator
from grnm_gym.grn.loading import load
from grnm_gym.grn.modulator import Modulator
from grnm_gym.grn.outputs import SWITCH_MARGIN, SWITCH_POWER, Output
from grnm_gym.grn.sources import as_receptors
from grnm_gym.lives.runner import Runner
from grnm_gym.lives.traits import open_levers, open_parameters, usual_modulator
from grnm_gym.lives.workers import Workers

# The agent's age and progress, and its last and coming update. With fewer, searches end lower.
SIGNALS = (
    *("constant", "youth", "experience", "age", "lateness", "standing", "episodic"),
    *("payoff", "reward_level", "tidings", "shock", "error_sign", "stakes", "value_level"),
    *("novelty", "novelty_ahead", "untried", "familiarity", "revisit", "revisit_ahead"),
)
# All lie where a small step has an effect. Tuned values often lie at an end, or on a lesser peak.
FIRST_VALUES = {"alpha": 0.8, "gamma": 0.99, "lam": 0.8, "epsilon": 0.005}
FIRST_VALUES |= {"bonus": 0.15, "averaging": 0.4, "centring": 0.5, "optimism": 0.3}
_SPEED = 300.0  # the normaliser's weight: so large that the outputs follow the signals at once


def first_network(runners: Sequence[Runner], signals: Any, outputs: Any) -> Modulator | None:
    """The network to begin from. None for other learners, and for outputs with their own ranges."""
    if any(usual_modulator(runner) != "generic" for runner in runners):
        return None
    if outputs is None:
        free = [{*open_parameters(runner), *open_levers(runner)} for runner in runners]
        outputs = [name for name in TUNABLE if all(name in each for each in free)]
    if isinstance(outputs, str | Output) or not outputs or any(o not in TUNABLE for o in outputs):
        return None
    heard = dict.fromkeys(["constant", *as_receptors(SIGNALS if signals is None else signals)])
    return holding(FIRST_VALUES, list(heard), [Output(name, curve="switch") for name in outputs])


def holding(
    values: Mapping[str, float], inputs: Sequence[str], outputs: Sequence[Output]
) -> Modulator:
    """A network that holds its switches at these values, or at 0. Its first input is "constant"."""
    wanted = np.array([values.get(output.name, 0.0) for output in outputs])
    shares = (wanted + SWITCH_MARGIN) / (1 + 2 * SWITCH_MARGIN)
    # An end of the range is overshot, so that rounding cannot leave a trace of a lever.
    odds = (shares / (1 - shares)) ** (1 / SWITCH_POWER) * np.where(wanted == 1, 1.1, wanted > 0)
    # An activity's odds are c / (normaliser + 0.001 of all concentrations).
    weights = np.zeros((1 + len(outputs), len(inputs)))
    weights[:, 0] = 1, *(odds * 1.001 / (1 - 0.001 * odds.sum()))
    return Modulator(weights=_SPEED * weights, signals=inputs, outputs=outputs)


def rivals(
    first: BaseModulator,
    runners: Sequence[Runner],
    pool: Workers,
    seed: int,
    objective: Objective,
    tuning_lives: int,
) -> dict[str, BaseModulator]:
    """Tuned fixed parameters, as a network like `first`; and "generic", if it would fit as well."""
    found: dict[str, BaseModulator] = {}
    if names := [name for name in first.driven if name in PARAMETERS]:
        tuned = tune.best_fixed(pool, runners[0], seed, tuning_lives, names, objective, runners[1:])
        found["tuned"] = holding(tuned.settings, first.inputs, first.outputs)
    if first.inputs == SIGNALS and set(first.driven) == {*PARAMETERS, *LEVERS}:
        found["generic"] = load("generic")
    return found
