"""Evolving the modulator for PPO, A2C and DQN, on our learners and on generated tasks."""

from typing import Any, NamedTuple

import numpy as np

from grnm_gym import __version__, checks
from grnm_gym.agents.training import History
from grnm_gym.experiments.run_folder import BEST, Checkpoint, SettingsChangedError, read_checkpoint
from grnm_gym.experiments.search import Outcome, Verdict, search
from grnm_gym.files import PathLike
from grnm_gym.grn.modulator import Modulator
from grnm_gym.lives.seeds import run_seeds
from grnm_gym.lives.timed import Lived
from grnm_gym.lives.workers import Workers, raise_if_stopped
from grnm_gym.optimizers.gradient import InTurns, MirroredES
from grnm_gym.studies.sb3.recipe import GATES, assemble
from grnm_gym.studies.sb3.tasks import Problem, problem
from grnm_gym.wrappers.neural_modulation import NeuralModulation

# Whose gate each generation varies, round and round. PPO has most users, and most weights.
TURNS = ("PPO", "PPO", "DQN", "PPO", "PPO", "A2C")
_SEARCH: dict[str, Any] = {"sigma": 0.2, "rate": 0.5, "memory": 25, "halving": 60, "pull": 0.02}
PARTS, GREEDY_EPISODES = 10, 10
_REPLAYS, _MOST_REPEATS = 2, 3


class Course(NamedTuple):
    """How a life went.

    Attributes:
        curve: The mean return in each tenth of it.
        greedy: The mean return of its final policy, without exploring.
        first: The returns of its first episodes.
    """

    curve: np.ndarray
    greedy: float
    first: np.ndarray

    @property
    def score(self) -> float:
        """The end counts most, so a late collapse costs more than quick learning gains."""
        return float(0.25 * self.curve.mean() + 0.3 * self.curve[-2:].mean() + 0.45 * self.greedy)


def live(agent: Any, modulator: Any, steps: int, seed: int, max_steps: int | None = None) -> Course:
    """One life of one of our learners. One that diverges ends as it began."""
    driven = agent if modulator is None else NeuralModulation(agent, modulator)
    options = {
        "seed": seed * agent.n_envs,
        "max_steps": max_steps,
        "between_calls": raise_if_stopped,
    }
    life = driven.live(steps=steps, **options)
    first = (life.returns if len(life.returns) else life.unfinished.returns)[:10]
    if life.diverged:
        return Course(np.full(PARTS, first.min()), first.min(), first)
    envs = (life.ends - 1) % agent.n_envs
    lived = Lived(History(life.returns, life.lengths), life.unfinished, envs=envs)
    tests = agent.play(None, GREEDY_EPISODES, **options | {"seed": 2**48 + seed})
    return Course(lived.in_parts(PARTS)[0], float(tests.returns.mean()), first)


def contest(task: Problem, *modulators: Any) -> tuple[np.ndarray, float]:
    """Each one's score on a problem, and the worst fall from a peak, as shares of the progress."""
    courses = [live(task.learner(), m, task.steps, task.seed, task.max_steps) for m in modulators]
    first = np.concatenate([each.first for each in courses])
    peak = max(max(*each.curve, each.greedy) for each in courses)
    progress = max(0.0, peak - first.mean()) + first.std() or 1.0
    scores = np.array([each.score - peak for each in courses]) / progress
    fall = max(each.curve.max() - each.curve[-1] for each in courses) / progress
    return scores.clip(-1.5, 0), float(fall)


def evolve(
    *,
    generations: int = 120,
    population: int = 32,
    seed: int = 0,
    out: PathLike | None = None,
    resume: bool = False,
    workers: int | None = None,
    progress: bool = False,
) -> Outcome[Modulator]:
    """Climb each gate's gradient in turn. Each mirrored pair has a new problem of its own.

    The problems on which a life collapsed most come again in that gate's next generation.
    """
    saved = read_checkpoint(out) if resume and out is not None else None
    hardest: dict[str, list[list[int]]] = dict(saved.record.get("hardest", {})) if saved else {}
    seeds = run_seeds(seed, len(GATES), "select").tolist()
    parts = [
        MirroredES(np.zeros(gate.size), population=population, seed=each, **_SEARCH)
        for gate, each in zip(GATES.values(), seeds, strict=True)
    ]
    optimizer = InTurns(parts, [list(GATES).index(name) for name in TURNS])
    pairs = checks.whole("population", population, high=10_000) // 2

    def express(vector: np.ndarray, with_margins: bool = False) -> Modulator:
        pieces = np.split(vector, np.cumsum([gate.size for gate in GATES.values()]))
        return assemble(dict(zip(GATES, pieces, strict=False)), with_margins)

    def judge(vectors: list[np.ndarray], generation: int) -> Verdict:
        algorithm, first = TURNS[generation % len(TURNS)], generation * pairs
        again = hardest.get(algorithm, [])
        draws = [*again, *([first + pair, 0] for pair in range(len(again), pairs))]

        def play(pair: int) -> tuple[np.ndarray, float]:
            number, repeat = draws[pair]
            task = problem(algorithm, int(run_seeds(seed, 1, "evolve", number)[0]), number)
            rivals = map(express, vectors[2 * pair : 2 * pair + 2])
            return contest(task._replace(seed=task.seed + repeat), *rivals)

        scores, falls = zip(*pool.map(play, list(range(pairs))), strict=True)
        ranked = (draws[pair] for pair in np.argsort(np.negative(falls), kind="stable"))
        again = [[number, repeat + 1] for number, repeat in ranked if repeat < _MOST_REPEATS]
        hardest[algorithm] = again[: min(_REPLAYS, pairs // 4)]
        return Verdict(np.concatenate(scores), {"algorithm": algorithm, "hardest": hardest})

    def publish(vector: np.ndarray) -> Modulator:
        command = (
            f"grnm sb3-evolve --generations {generations} --population {population} "
            f"--seed {seed} --out runs/sb3"
        )
        made = {"command": command, "grnm_gym": __version__, "generation": optimizer.generation}
        return express(vector, with_margins=True).with_provenance(made)

    with Workers(workers) as pool:
        return search(
            optimizer,
            judge,
            generations=generations,
            settings={"recipe": "sb3-v1", "seed": seed},
            upgrade=_refuse_old,
            out=out,
            resume=resume,
            publish=publish,
            progress=progress,
        )


def _refuse_old(checkpoint: Checkpoint, settings: dict[str, Any]) -> Checkpoint:
    raise SettingsChangedError(
        "this version: 0.2.0 scored that run on small stand-ins for the learners, which are gone. "
        f"The folder is unchanged, and its {BEST} still loads; resume it with grnm-gym 0.2.0, "
        "or give another folder"
    )
