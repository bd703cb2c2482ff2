"""One training run on a public task, with our learner or with SB3's. Each is kept in a file."""

import copy
import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium as gym
import msgspec
import numpy as np

from grnm_gym import files
from grnm_gym.agents.training import History
from grnm_gym.grn.interface import BaseModulator
from grnm_gym.lives.timed import Lived
from grnm_gym.studies.sb3.evolve import GREEDY_EPISODES, PARTS, live
from grnm_gym.studies.sb3.tasks import LEARNERS

# These match Gymnasium's step by step, and run without Python.
_TWINS = {f"{name}-v1": f"grnm/{name}-v0" for name in ("CartPole", "Pendulum")}
_TWINS["MountainCarContinuous-v0"] = "grnm/MountainCarContinuous-v0"


class Run(NamedTuple):
    """What decides a run.

    Attributes:
        settings: Our learner's arguments. Those named under "decay" fall linearly to 0.
        modulator: What drives it, if anything.
        stages: How many times it takes `steps`. It is scored after each.
        real: Whether SB3 is the learner.
    """

    algorithm: str
    env_id: str
    steps: int
    settings: dict[str, Any]
    modulator: BaseModulator | None = None
    stages: int = 1
    real: bool = False
    seed: int = 0


class Scores(msgspec.Struct):
    """The mean return in each tenth of each stage, and the greedy policy's after each stage."""

    curve: list[float]
    greedy: list[float]


def scores_of(out: files.PathLike, run: Run) -> Scores:
    """Make the run, unless the folder holds it."""
    modulator = run.modulator and run.modulator.to_dict(provenance=False)
    key = hashlib.sha256(msgspec.json.encode([*run[:4], modulator, *run[5:]], order="sorted"))
    path = Path(out, f"{run.algorithm}_{run.env_id}_{key.hexdigest()[:16]}.json")

    def make() -> Scores:
        curves, greedy = zip(*(_in_sb3 if run.real else _in_ours)(run), strict=True)
        return Scores(np.concatenate(curves).tolist(), [float(each) for each in greedy])

    return files.read_or_make(path, "sb3-run", 1, Scores, make)


def _arguments(run: Run) -> dict[str, Any]:
    settings = copy.deepcopy(run.settings)  # SB3 writes into `policy_kwargs`
    for name in settings.pop("decay", ()):
        settings[name] = lambda left, first=settings[name]: first * max(0.0, left)
    return settings


def _in_ours(run: Run) -> Iterator[tuple[np.ndarray, float]]:
    agent = LEARNERS[run.algorithm](_TWINS.get(run.env_id, run.env_id), run.seed, **_arguments(run))
    if run.stages > 1 and not agent.actor_critic:  # its exploration is a share of the budget
        yield from _in_ours(run._replace(stages=1))
        yield from _in_ours(run._replace(stages=1, steps=run.steps * run.stages))
        return
    for stage in range(run.stages):
        yield live(agent, run.modulator, run.steps, run.seed + 10_000 * stage)[:2]


def _in_sb3(run: Run) -> Iterator[tuple[np.ndarray, float]]:
    from grnm_gym.wrappers.sb3 import NeuromodulationCallback

    import stable_baselines3 as sb3  # isort: skip (after the import that names the extra)
    import torch
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.evaluation import evaluate_policy
    from stable_baselines3.common.vec_env import VecNormalize

    torch.set_num_threads(1)
    settings = _arguments(run)
    count, normalising = settings.pop("n_envs", 1), settings.pop("normalize", False)
    for stage in range(1, run.stages + 1):
        env: Any = make_vec_env(lambda: gym.make(run.env_id), count)
        monitors, env = env.envs, VecNormalize(env) if normalising else env
        learner = getattr(sb3, run.algorithm)
        model = learner("MlpPolicy", env, seed=run.seed * count, device="cpu", **settings)
        model.learn(run.steps * stage, run.modulator and NeuromodulationCallback(run.modulator))
        curve = np.mean([_curve_of(each) for each in monitors], axis=0)
        env.training = False
        yield curve, float(np.mean(evaluate_policy(model, env, GREEDY_EPISODES)[0]))


def _curve_of(monitor: Any) -> np.ndarray:
    ended = History(np.array(monitor.episode_returns), np.array(monitor.episode_lengths))
    running = History(np.array([sum(monitor.rewards)]), np.array([len(monitor.rewards)]))
    return Lived(ended, running).in_parts(PARTS)[0]
