"""What a runner's agent is, and which parameters it has."""

from collections.abc import Sequence
from typing import Any

from grnm_gym.agents.linear.agent import LinearAgent
from grnm_gym.compiled.readings import LEVERS, PARAMETERS
from grnm_gym.lives.runner import Runner
from grnm_gym.wrappers.attachment import default_modulator


def is_ours(runner: Runner) -> bool:
    """Whether it is one of our linear learners. Never with `run=`."""
    return isinstance(sample_agent(runner), LinearAgent)


def usual_modulator(runner: Runner) -> str:
    """The name of the modulator that the wrapper would pick for it."""
    if runner.task is None:
        return "blackbox"
    if runner.neural:
        return "sb3"
    with runner.task.make() as env:
        name = default_modulator(runner.agent(env, 0, **runner.settings), env)
    return name


def open_parameters(runner: Runner) -> list[str]:
    """Which of its parameters the runner's settings do not fix."""
    return [name for name in parameters_of(runner) if name not in runner.settings]


def open_levers(runner: Runner) -> list[str]:
    """Which levers may be driven. Only our linear learners have any."""
    if not isinstance(agent := sample_agent(runner), LinearAgent):
        return []
    held = {*runner.settings, *["averaging"] * agent.alpha_bound}
    named = runner.wrapper_settings.get("attributes", LEVERS)
    return [name for name in LEVERS if name in named and name not in held]


def parameters_of(runner: Runner) -> list[str]:
    """Which of the four parameters it has; or of PPO's, A2C's or DQN's, those that matter most."""
    if runner.neural:
        return list(sample_agent(runner).tuned)
    names: Sequence[str] = PARAMETERS
    if "attributes" in runner.wrapper_settings:
        names = [name for name in names if name in runner.wrapper_settings["attributes"]]
    elif (agent := sample_agent(runner)) is not None:
        bounded = isinstance(agent, LinearAgent) and agent.alpha_bound
        names = [name for name in names[1 if bounded else 0 :] if hasattr(agent, name)]
    return list(names)


def sample_agent(runner: Runner) -> Any:
    """A new agent, to be looked at. None with `run=`."""
    if runner.task is None:
        return None
    with runner.task.make() as env:
        return runner.agent(env, 0, **runner.settings)
