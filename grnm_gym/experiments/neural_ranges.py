"""What `tune` and `evolve` search for PPO, A2C and DQN, unless they are told otherwise."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from grnm_gym import checks
from grnm_gym.grn.modulator import Modulator
from grnm_gym.grn.outputs import Output, as_outputs
from grnm_gym.lives.runner import Runner
from grnm_gym.lives.traits import sample_agent
from grnm_gym.optimizers.weights import blank_network
from grnm_gym.wrappers.hyperparameters import RENAMED, setting_of
from grnm_gym.wrappers.neural_modulation import drivable

# The ranges cover most of what RL Zoo's tuned settings use.
_TUNED = (
    Output("learning_rate", 1e-5, 1e-2, "log"),
    Output("gamma", 0.8, 0.9999, "flipped_cubic"),
    Output("gae_lambda", 0.5, 1.0, "flipped_quadratic"),
    Output("ent_coef", 0.0, 0.05, "cubic"),
    Output("clip_range", 0.05, 0.5),
    Output("vf_coef", 0.05, 2.0, "log"),
    Output("max_grad_norm", 0.1, 20.0, "log"),
    Output("n_steps", 4, 4096, "log"),
    Output("n_epochs", 1, 20, "log"),
    Output("batch_size", 16, 512, "log"),
    Output("train_freq", 1, 16, "log"),
    Output("target_update_interval", 10, 10_000, "log"),
    Output("tau", 0.001, 1.0, "log"),
    Output("exploration_fraction", 0.0, 0.6),
    Output("exploration_final_eps", 0.0, 0.2, "quadratic"),
)
_STAND_INS = {
    "exploration_rate": ["exploration_fraction", "exploration_final_eps"],
    "gradient_steps": ["train_freq"],
}
_ROLLOUT_SPAN = 32  # a tuned rollout is within this factor of the learner's own

SIGNALS = ("constant", "sensitivity", "warm_up", "budget_used")
_USUAL_OUTPUTS = ("learning_rate", "gamma", "gae_lambda", "exploration_rate")
_MULTIPLES = {"learning_rate": 30, "clip_range": 3, "exploration_rate": 5}  # at most, either way


def tuning_ranges(runner: Runner) -> dict[str, Output]:
    """The range of each setting that the runner's learner has."""
    agent = sample_agent(runner)
    ranges = {each.name: each for each in _TUNED if each.name in agent.settings}
    if "n_steps" in ranges:
        low = max(ranges["n_steps"].low, agent.n_steps // _ROLLOUT_SPAN)
        high = min(ranges["n_steps"].high, agent.n_steps * _ROLLOUT_SPAN)
        ranges["n_steps"] = Output("n_steps", min(low, high), high, "log")
    return ranges


def tuned_for(runner: Runner, outputs: Iterable[str]) -> list[str]:
    """The settings of the runner's learner that stand for these outputs in a tuned baseline."""
    names = [each for name in map(setting_of, outputs) for each in _STAND_INS.get(name, [name])]
    ranges = tuning_ranges(runner)
    return [name for name in dict.fromkeys(names) if name in ranges]


def evolved_outputs(runner: Runner, given: Any = None) -> tuple[Output, ...]:
    """Read `evolve`'s `outputs`, in which a name stands for a range around the learner's value."""
    agent = sample_agent(runner)
    has = drivable(agent)
    if given is None:
        wanted = runner.wrapper_settings.get("attributes", _USUAL_OUTPUTS)
        # A setting that the user gave is a choice, but a multiple of it is still useful.
        given = [n for n in wanted if n in has and (n in _MULTIPLES or n not in runner.settings)]
    ranges, outputs = {each.name: each for each in _TUNED}, []
    for each in [given] if isinstance(given, str | Output) else given:
        if isinstance(each, Output):
            outputs.append(each)
        elif (name := checks.one_of("output", each, has)) in _MULTIPLES:
            outputs.append(Output(name, 1 / _MULTIPLES[name], _MULTIPLES[name], "log", True))
        else:
            own, usual = getattr(agent, name), ranges[name]
            low = min(usual.low, own) if own > 0 else usual.low
            outputs.append(Output(name, low, max(usual.high, own), usual.curve))
    return as_outputs(outputs)


def still_network(runner: Runner, signals: Sequence[str], outputs: Sequence[Output]) -> Modulator:
    """A network that holds each output near the learner's own value, for a search to start from."""
    agent, blank = sample_agent(runner), blank_network(signals, outputs)
    # An output that rested at an end of its range could not feel a step of the search.
    weights, positions = blank.matrix.copy(), np.linspace(0.1, 0.9, 801)
    for row, output in enumerate(outputs, 1):
        name = RENAMED.get(output.name, output.name)
        if output.name in blank.multiples(foreign=True) and not output.relative:
            x = 0.5
        else:
            own = 1.0 if output.relative else getattr(agent, name, output.at(0.5))
            x = float(np.interp(own, [output.at(each) for each in positions], positions))
        weights[row, 0] = weights[0, 0] * x / (1 - x)
    return blank.with_matrix(weights)
