"""A linear agent's JSON file: its spaces, its settings, and all that it has learned."""

from collections.abc import Mapping
from types import SimpleNamespace
from typing import Annotated, Any

import msgspec
import numpy as np

from grnm_gym import checks, files
from grnm_gym.agents import spaces
from grnm_gym.agents.linear import td
from grnm_gym.agents.linear.traces import PAGE, WIDTH
from grnm_gym.agents.spaces import SavedSpace
from grnm_gym.compiled.readings import LEVERS

FORMAT, VERSION = "agent", 2  # every field that has a default came with version 2

_Size = Annotated[float, msgspec.Meta(ge=0)]


class _Settings(msgspec.Struct, forbid_unknown_fields=True):
    alpha: float | None
    gamma: float
    lam: float
    epsilon: float
    bounds: dict[str, tuple[float, float]] | None
    tilings: int | None
    tiles: list[int] | None
    bias: bool
    table_size: int
    accumulate: bool
    alpha_bound: bool
    bonus: float = 0.0
    averaging: float = 0.0
    centring: float = 0.0
    optimism: float = 0.0
    levels: int | None = None
    action_masks: bool = True
    ties: str = "random"


class _Learner(msgspec.Struct, forbid_unknown_fields=True):
    """Fields of the learner's record, under their names there."""

    decay: Annotated[float, msgspec.Meta(gt=0, le=1)]
    credit: float
    largest_error: _Size
    bounded_step: Annotated[float, msgspec.Meta(ge=0, le=1)]
    action: int
    peak: _Size = 0.0
    reach: _Size = 0.0
    error_size: _Size = 0.0
    error_weight: _Size = 0.0
    rewards_seen: _Size = 0.0
    first_reward: float = 0.0
    mean_excess: float = 0.0
    best_excess: _Size = 0.0
    worst_excess: float = 0.0
    last_hope: _Size = 0.0
    has_scale: bool = True
    has_ended: bool = False
    has_gone_on: bool = False


class _Updated(msgspec.Struct, forbid_unknown_fields=True):
    """The weights that have been updated. See `traces`: a weight is stored + credit · scaled."""

    index: list[int]  # feature × actions + action
    stored: list[float]
    scaled: list[_Size]
    visits: list[Annotated[int, msgspec.Meta(ge=0, le=2**24)]]


class _AgentFile(msgspec.Struct, forbid_unknown_fields=True):
    method: str
    observation_space: SavedSpace
    action_space: SavedSpace
    settings: _Settings
    streams: tuple[str, str]  # of learning and of `predict`; text, as JSON tools round 64 bits
    learner: _Learner
    readings: dict[str, float]
    trail_end: tuple[float, ...] | None
    planned: bool
    table: _Updated
    masks: list[tuple[tuple[float, ...], list[bool]]] = []


def save(agent: Any, path: files.PathLike) -> None:
    """Write the agent's file, atomically."""
    agent._check_parameters()
    if not abs(agent.td_error) < td.DIVERGED:
        raise checks.DivergenceError("the learner has diverged, and its weights are of no use")
    learner, readings = agent.learner[0], agent.readings[0]
    stored, scaled, visits = agent._table_views()
    used = feature, group, lane = np.nonzero(visits)
    index = feature * agent._actions + group * WIDTH + lane
    columns = (index, stored[used], scaled[used], visits[used].astype(int))
    body = _AgentFile(
        agent.algorithm,
        spaces.describe(agent.observation_space),
        spaces.describe(agent.action_space),
        _settings_of(agent),
        (f"{learner['stream']:016x}", f"{agent._predict_stream[0]:016x}"),
        _Learner(*(learner[name].item() for name in _Learner.__struct_fields__)),
        dict(zip(readings.dtype.names, readings.item(), strict=True)),
        agent._trail_end,
        agent._planned is not None,
        _Updated(*(column.tolist() for column in columns)),
        [(observation, mask.tolist()) for observation, mask in agent._masks.items()],
    )
    content = msgspec.json.encode(files.as_document(FORMAT, VERSION, body)) + b"\n"
    checks.whole("the size of an agent's file", len(content), high=checks.MAX_FILE_BYTES)
    files.write_atomically(path, content)


def load(path: files.PathLike, classes: Mapping[str, Any], wanted: Any) -> Any:
    """Read an agent's file, as the `wanted` class, or else as the one that it names."""
    body = files.read_document(path, FORMAT, VERSION, _AgentFile)
    known = {wanted.algorithm: wanted} if wanted else classes
    if body.method not in known and body.method in classes:
        raise ValueError(f"{path} holds a {body.method}; read it with {body.method}.load")
    try:
        with np.errstate(all="raise", under="ignore"):
            return _rebuild(known[checks.one_of("method", body.method, known)], body)
    except (ValueError, TypeError, ArithmeticError, RecursionError) as error:
        raise ValueError(f"{path} is not a valid {FORMAT} file: {error}") from None


def _settings_of(agent: Any) -> _Settings:
    features = agent.features
    tiled = {index: axis for index, axis in enumerate(features.axes) if not axis.discrete}
    bounds = {str(i): (axis.low, axis.high) for i, axis in tiled.items() if axis.low < axis.high}
    return _Settings(
        alpha=None if agent.alpha_bound else float(agent.alpha),
        gamma=float(agent.gamma),
        lam=float(agent.lam),
        epsilon=float(agent.epsilon),
        bounds=bounds or None,
        tilings=features.tilings if tiled else None,
        tiles=[features.tiles[index] for index in tiled] or None,
        bias=features.bias,
        table_size=features.size,
        accumulate=bool(agent.learner["accumulate"][0]),
        alpha_bound=agent.alpha_bound,
        **{name: float(getattr(agent, name)) for name in LEVERS},
        levels=agent.choices.levels,
        action_masks=agent.action_masks,
        ties="first" if agent.learner["first_tie"][0] else "random",
    )


def _rebuild(cls: Any, body: _AgentFile) -> Any:
    env: Any = SimpleNamespace(
        observation_space=spaces.rebuild(body.observation_space),
        action_space=spaces.rebuild(body.action_space),
    )
    agent = cls(env, 0, **msgspec.structs.asdict(body.settings))
    if agent.features.size != body.settings.table_size:
        raise ValueError("its settings do not give its number of features")
    if agent.alpha_bound != (body.learner.bounded_step > 0):
        raise ValueError("bounded_step does not agree with alpha_bound")
    checks.whole("action", body.learner.action, 0, agent._actions - 1)
    for name, value in msgspec.structs.asdict(body.learner).items():
        agent.learner[name] = value
    agent.learner["reach"] = body.learner.reach or body.learner.largest_error  # 0.2.0 saved none
    for name, value in body.readings.items():
        agent.readings[checks.one_of("reading", name, agent.readings.dtype.names or ())] = value
    streams = [checks.seed(int(text, 16)) for text in body.streams]
    agent.learner["stream"], agent._predict_stream[0] = streams
    agent.td_error, agent._trail_end = agent.readings["td_error"].item(), body.trail_end
    agent._planned = body.learner.action if body.planned else None
    agent._masks = {observation: agent.choices.as_mask(mask) for observation, mask in body.masks}
    _fill_table(agent, body.table)
    return agent


def _fill_table(agent: Any, saved: _Updated) -> None:
    index, *columns = msgspec.structs.astuple(saved)
    if any(len(column) != len(index) for column in columns):
        raise ValueError("the table's columns differ in length")
    size = agent.features.size * agent._actions
    if index and not 0 <= min(index) <= max(index) < size:
        raise ValueError(f"the table's indices must be from 0 to {size - 1}")
    feature, action = np.divmod(np.array(index, np.intp), agent._actions)
    group, lane = np.divmod(action, WIDTH)
    stored, scaled, visits = agent._table_views()
    for view, column in zip((stored, scaled, visits), columns, strict=True):
        view[feature, group, lane] = column
    cells = feature * scaled.shape[1] + group
    agent.table.touched[cells // PAGE] = True
    traced = np.unique(cells[scaled[feature, group, lane] > 0])
    agent.table.traced[: len(traced)], agent.learner["traced_count"] = traced, len(traced)
