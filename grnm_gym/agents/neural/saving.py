"""A neural learner's JSON file: its spaces, its settings, and all that it has learned."""

from functools import partial
from typing import Annotated, Any

import gymnasium as gym
import msgspec
import numpy as np

from grnm_gym import checks, files
from grnm_gym.agents import spaces
from grnm_gym.agents.neural import arguments, layout
from grnm_gym.agents.neural.inputs import EPSILON
from grnm_gym.agents.neural.learner_base import LearnerBase
from grnm_gym.agents.spaces import SavedSpace

FORMAT, VERSION = "neural-agent", 1

_COPIES = {
    "weights": layout.WEIGHTS,
    "momentum": layout.MOMENTUM,
    "square": layout.SQUARE,
    "target": layout.TARGET,
}
# A function cannot be saved, so a schedule is saved as its values at these points.
_REMAINING = np.linspace(0, 1, 257)

_Count = Annotated[int, msgspec.Meta(ge=0, le=2**62)]
_Size = Annotated[float, msgspec.Meta(ge=0)]
_Positive = Annotated[float, msgspec.Meta(gt=0)]
_Share = Annotated[float, msgspec.Meta(ge=0, le=1)]


class _Learner(msgspec.Struct, forbid_unknown_fields=True):
    """Fields of the learner's record, under their names there."""

    steps: _Count
    rounds: _Count
    descents: _Count
    progress: _Share
    exploration_rate: _Share
    return_count: _Positive
    return_mean: float
    return_var: _Size
    obs_count: _Positive


class _AgentFile(msgspec.Struct, forbid_unknown_fields=True):
    algorithm: str
    observation_space: SavedSpace
    action_space: SavedSpace
    settings: dict[str, Any]
    schedules: dict[str, list[_Size]]
    streams: tuple[str, str, str]  # the seed, learning's and `predict`'s; text, as JSON tools round
    learner: _Learner
    obs_mean: list[float]
    obs_var: list[_Size]
    parameters: dict[str, dict[str, list[float]]]


def save(agent: LearnerBase, path: files.PathLike) -> None:
    """Write the learner's file, atomically."""
    agent.check_finite()
    learner = agent._learner[0]
    parameters = _parameters(agent)
    if not all(np.isfinite(view).all() for views in parameters.values() for view in views.values()):
        raise checks.DivergenceError("the learner has diverged, and its weights are of no use")
    streams: Any = (agent._seed, learner["stream"], agent._predict_stream)
    body = _AgentFile(
        agent.algorithm,
        spaces.describe(agent.observation_space),
        spaces.describe(agent.action_space),
        {name: getattr(agent, name) for name in agent.settings},
        {
            name: [checks.real(name, schedule(point), 0) for point in _REMAINING.tolist()]
            for name, schedule in agent.schedules.items()
        },
        tuple(f"{each:016x}" for each in streams),  # type: ignore[arg-type]
        _Learner(*(learner[name].item() for name in _Learner.__struct_fields__)),
        learner["obs_mean"][: learner["observed"]].tolist(),
        learner["obs_var"][: learner["observed"]].tolist(),
        {
            copy: {name: view.ravel().tolist() for name, view in views.items()}
            for copy, views in parameters.items()
        },
    )
    content = msgspec.json.encode(files.as_document(FORMAT, VERSION, body)) + b"\n"
    checks.whole("the size of an agent's file", len(content), high=checks.MAX_FILE_BYTES)
    files.write_atomically(path, content)


def load(path: files.PathLike, cls: type[LearnerBase]) -> Any:
    """Read a learner's file."""
    body = files.read_document(path, FORMAT, VERSION, _AgentFile)
    if body.algorithm != getattr(cls, "algorithm", None):
        raise ValueError(f"{path} holds a {body.algorithm}; read it with {body.algorithm}.load")
    try:
        with np.errstate(all="raise", under="ignore"):
            return _rebuild(cls, body)
    except (ValueError, TypeError, ArithmeticError, RecursionError) as error:
        raise ValueError(f"{path} is not a valid {FORMAT} file: {error}") from None


def _parameters(agent: LearnerBase) -> dict[str, dict[str, np.ndarray]]:
    copies = {k: v for k, v in _COPIES.items() if k != "target" or not agent.actor_critic}
    return {name: agent._layout.views(agent._memory, copy) for name, copy in copies.items()}


def _rebuild(cls: Any, body: _AgentFile) -> LearnerBase:
    env: gym.Env = gym.Env()
    env.observation_space = spaces.rebuild(body.observation_space)
    env.action_space = spaces.rebuild(body.action_space)
    seed, stream, predict_stream = (checks.seed(int(text, 16)) for text in body.streams)
    agent = cls(env, seed, **body.settings)
    learner = agent._learner[0]
    learner["stream"], agent._predict_stream = stream, predict_stream
    for name, value in msgspec.structs.asdict(body.learner).items():
        learner[name] = value
    for name, values in body.schedules.items():
        checks.one_of(
            "schedule", name, [each for each in arguments.SCHEDULED if hasattr(agent, each)]
        )
        table = np.reshape(values, _REMAINING.shape)
        agent.schedules[name] = partial(np.interp, xp=_REMAINING, fp=table)
    observed = learner["observed"]
    learner["obs_mean"][:observed] = np.reshape(body.obs_mean, observed)
    learner["obs_var"][:observed] = np.reshape(body.obs_var, observed)
    learner["obs_scale"] = 1 / np.sqrt(learner["obs_var"] + EPSILON)
    parameters = _parameters(agent)
    if {k: set(v) for k, v in parameters.items()} != {
        k: set(v) for k, v in body.parameters.items()
    }:
        raise ValueError("its parameters are not those that its settings give")
    for copy, views in parameters.items():
        for name, view in views.items():
            view[:] = np.reshape(body.parameters[copy][name], view.shape)
    if any((view < 0).any() for view in parameters["square"].values()):
        raise ValueError("a mean of squares is negative")
    return agent
