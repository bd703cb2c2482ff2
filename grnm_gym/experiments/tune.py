"""Finding the best fixed parameters, or the best decay schedule, for a task."""

import dataclasses
import functools
import itertools
import math
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from grnm_gym import checks
from grnm_gym.compiled.readings import LEVERS, PARAMETERS
from grnm_gym.experiments.neural_ranges import tuning_ranges
from grnm_gym.experiments.objectives import LEARNING, Objective, as_objective
from grnm_gym.experiments.racing import race, score_all
from grnm_gym.grn.baselines import COUNTS, Decay, Fixed
from grnm_gym.grn.outputs import Output
from grnm_gym.lives.runner import AgentBuilder, RunFunction, Runner
from grnm_gym.lives.seeds import run_seeds
from grnm_gym.lives.task import TaskLike
from grnm_gym.lives.traits import is_ours, open_parameters, sample_agent
from grnm_gym.lives.workers import Workers
from grnm_gym.optimizers.base import best_first
from grnm_gym.wrappers.hyperparameters import LIMITS

Parameters = Output | str | Iterable[Output | str]

DEFAULT_BUDGET, NEURAL_BUDGET = 3000, 300
SMALLEST_BUDGET = 30
GRID_STEPS, GRID_RUNS = 15, 10
GRID_POINTS = GRID_STEPS**3

# Where the search looks. Another agent's learning rate may have any scale.
RANGES = {
    "alpha": Output("alpha", curve="quadratic"),
    "gamma": Output("gamma", curve="flipped_cubic"),
    "lam": Output("lam", curve="flipped_quadratic"),
    "epsilon": Output("epsilon", curve="cubic"),
    **{
        name: Output(name, curve="quadratic" if name in ("bonus", "optimism") else "linear")
        for name in LEVERS
    },
}
FOREIGN_ALPHA = Output("alpha", 1e-5, 1.0, "log")

# The best value is often at an end, such as γ = 1 or ε = 0, so points may overshoot and be clipped.
_OVERSHOOT = 0.08
_ROUND_SHARES = (0.25, 0.15, 0.15, 0.15)  # of the budget; the final takes the rest
_FINAL_SHARE = 1 - sum(_ROUND_SHARES)
_SHORTEST_HALF_LIFE = 0.25


def tune(
    task: TaskLike | None = None,
    *,
    objective: str = "learning",
    method: str = "race",
    budget: int | None = None,
    parameters: Parameters | None = None,
    seed: int = 0,
    episodes: int | None = None,
    steps: int | None = None,
    agent: AgentBuilder | None = None,
    run: RunFunction | None = None,
    workers: int | None = None,
    scheduler: Any = None,
    **settings: Any,
) -> Fixed:
    """Find the best fixed parameters, on seeds that `evaluate` never uses.

    Args:
        task: A Gymnasium id, a function that returns an env, or a `Task`.
        objective: "learning" for the mean score of a life, "greedy" for that of its final policy,
            "worst" for the mean of the worst tenth of lives, or "balanced" for a blend.
        method: "race" searches α, γ, λ and ε, and spends its lives on the promising settings.
            "grid" is the 2015 paper's: 15 even steps of α, γ and λ, and 10 lives at each point.
        budget: The most lives that the race may run; 3,000 by default, and 300 for PPO, A2C
            and DQN.
        parameters: What to tune, as names, or as `Output`s that give a range and a curve. By
            default, those of the four that the agent has and that `settings` leave open. For PPO,
            A2C and DQN, those that matter most; their own values run in the final, and the
            result's `settings` are keyword arguments for ours or for SB3's.
        seed: One seed gives one result, whatever the number of workers.
        episodes: Episodes in a life, instead of the task's.
        steps: Steps in a life, instead of episodes. See `Task`.
        agent: One of our agents' classes, or a function `(env, seed) -> agent`.
        run: Instead of a task and an agent, a function `(modulator, seed) -> score`.
        workers: Threads for compiled tasks, processes for others. One per core by default.
        scheduler: A Dask scheduler's address, to use instead.
        **settings: The agent's and the wrapper's, as for `evaluate`. `epsilon=0.1` holds ε there.
    """
    checks.one_of("method", method, ("race", "grid"))
    if method == "grid" and budget is not None:
        raise ValueError("budget has no effect on the grid, which gives every point 10 lives")
    runner = Runner(task, agent, run, episodes, steps, **settings)
    aim = as_objective(objective, [runner])
    with Workers(workers, scheduler) as pool:
        if method == "grid":
            return best_on_grid(pool, runner, seed, parameters, aim)
        ranges, lives = ranges_of(runner, parameters), as_budget(budget, runner)
        plain = [each for each in ranges if each.name not in LEVERS]
        if not 0 < len(plain) < len(ranges) or lives < 2 * SMALLEST_BUDGET:
            return best_fixed(pool, runner, seed, lives, ranges, aim)
        start = best_fixed(pool, runner, seed, lives // 2, plain, aim)
        return best_with_levers(pool, runner, start, seed, lives // 2, ranges, aim)


def tune_decay(
    task: TaskLike | None = None,
    *,
    objective: str = "learning",
    budget: int | None = None,
    parameters: Parameters | None = None,
    start: Fixed | None = None,
    seed: int = 0,
    episodes: int | None = None,
    steps: int | None = None,
    agent: AgentBuilder | None = None,
    run: RunFunction | None = None,
    workers: int | None = None,
    scheduler: Any = None,
    **settings: Any,
) -> Decay:
    """Find the best schedule: each parameter's first and last value, and one half-life.

    The arguments are those of `tune`. The search begins around `start`, the tuned fixed
    parameters. Without them it runs `tune` first, on a budget of its own. Settings that no
    modulator can drive, such as `n_steps`, keep their tuned values.
    """
    runner = Runner(task, agent, run, episodes, steps, **settings)
    search = (seed, budget, ranges_of(runner, parameters), as_objective(objective, [runner]))
    with Workers(workers, scheduler) as pool:
        return best_decay(pool, runner, start or best_fixed(pool, runner, *search), *search)


def best_fixed(
    pool: Workers,
    runner: Runner,
    seed: int,
    budget: int | None = None,
    parameters: Parameters | None = None,
    objective: Objective = LEARNING,
    others: Sequence[Runner] = (),
) -> Fixed:
    """`tune`'s race, for a runner and a pool that are already there. `others` count as much."""
    ranges = ranges_of(runner, parameters)
    spread = functools.partial(_latin_hypercube, len(ranges))
    express, own = functools.partial(_fixed_at, ranges), _own_values(runner, ranges)
    return _search(pool, [runner, *others], express, spread, seed, budget, objective, own)


def best_with_levers(
    pool: Workers,
    runner: Runner,
    start: Fixed,
    seed: int,
    budget: int | None,
    parameters: Parameters,
    objective: Objective = LEARNING,
) -> Fixed:
    """A race around `start`, which was tuned without the levers, and which runs in the final.

    Most settings of all the levers at once are poor, so a search from nothing ends below `start`.
    """
    ranges = ranges_of(runner, parameters)
    centre = np.array([_position_of(each, getattr(start, each.name) or 0) for each in ranges])

    def spread(count: int, random: np.random.Generator) -> np.ndarray:
        moved = random.random((count, len(ranges))) < random.uniform(0.2, 1, (count, 1))
        return np.where(moved, _latin_hypercube(len(ranges), count, random), centre)

    express = functools.partial(_fixed_at, ranges)
    plain = dataclasses.replace(express(centre), **start.settings)
    return _search(pool, [runner], express, spread, seed, budget, objective, [plain])


def best_decay(
    pool: Workers,
    runner: Runner,
    start: Fixed,
    seed: int,
    budget: int | None = None,
    parameters: Parameters | None = None,
    objective: Objective = LEARNING,
) -> Decay:
    """`tune_decay`'s race. `start` runs in the final, so the winner is seldom worse than it."""
    ranges = ranges_of(runner, parameters)
    names = [each.name for each in ranges]
    if not isinstance(start, Fixed) or set(start.at(0)) != set(names):
        raise ValueError(f"a schedule must start from a Fixed that sets just {', '.join(names)}")
    if runner.neural and not (ranges := [each for each in ranges if each.name in LIMITS]):
        raise ValueError(f"none of {', '.join(names)} can follow a schedule")
    longest = _episodes_in_a_life(runner, start, seed)
    half_life = Output("half_life", _SHORTEST_HALF_LIFE, longest, "log")
    centre = [_position_of(each, getattr(start, each.name)) for each in ranges] * 2

    def express(point: np.ndarray) -> Decay:
        ends = (_fixed_at(ranges, half).settings for half in np.split(point[:-1], 2))
        first, last = (dataclasses.replace(start, **each) for each in ends)
        return Decay(first, last, _round_value_at(half_life, point[-1]))

    def spread(count: int, random: np.random.Generator) -> np.ndarray:
        moved = random.random((count, len(centre))) < 0.4
        ends = centre + moved * random.normal(0, 0.3, moved.shape)
        return np.column_stack([ends, random.random(count)])

    still = Decay(start, start, longest)
    return _search(pool, [runner], express, spread, seed, budget, objective, [still])


def best_on_grid(
    pool: Workers,
    runner: Runner,
    seed: int,
    parameters: Parameters | None = None,
    objective: Objective = LEARNING,
) -> Fixed:
    """The best point of the paper's grid. ε is on it only if `parameters` name it."""
    if runner.neural:
        raise ValueError('the grid is the paper\'s, for linear learners; use the method "race"')
    given = as_parameters(parameters)
    ranges = ranges_of(runner, given)
    if given is None:
        ranges = [each for each in ranges if each.name != "epsilon"] or ranges
    ranges = [each if each in (given or ()) else Output(each.name) for each in ranges]
    axes = [[_value_at(each, x) for x in np.linspace(0, 1, GRID_STEPS)] for each in ranges]
    names = [each.name for each in ranges]
    values: list[Any] = [dict(zip(names, at, strict=True)) for at in itertools.product(*axes)]
    points = [Fixed(**each) for each in values]
    runner.prepare(points[-1])
    scores = score_all(points, [runner], run_seeds(seed, GRID_RUNS, "tune"), pool, objective)
    means = objective.credits(scores).mean(axis=(1, 2))
    _warn_if_blind(runner, means)
    return points[int(means.argmax())]


def as_budget(budget: int | None, runner: Runner) -> int:
    """Check a budget of lives. None stands for the default."""
    if budget is None:
        budget = NEURAL_BUDGET if runner.neural else DEFAULT_BUDGET
    return checks.whole("budget", budget, SMALLEST_BUDGET, checks.MAX_TUNING_LIVES)


def as_parameters(parameters: Parameters | None) -> list[Output | str] | None:
    """One name or range stands for a list of it."""
    if parameters is None:
        return None
    return [parameters] if isinstance(parameters, str | Output) else list(parameters)


def ranges_of(runner: Runner, parameters: Parameters | None) -> list[Output]:
    """Check what is to be tuned, and return the range of each."""
    usual = RANGES if is_ours(runner) else RANGES | {"alpha": FOREIGN_ALPHA}
    usual = tuning_ranges(runner) if runner.neural else usual
    if parameters is None and not (parameters := open_parameters(runner)):
        if runner.neural:
            raise ValueError(f"nothing is left to tune; name some of {', '.join(usual)}")
        raise ValueError(
            f"nothing is left to tune: the agent must have one of {', '.join(PARAMETERS)} that "
            'is not set; name its own with attributes={"alpha": "its_name_on_your_agent"}'
        )
    ranges = []
    for each in as_parameters(parameters) or ():
        name = checks.one_of("parameter", getattr(each, "name", each), usual)
        if not runner.neural:
            driven = runner.wrapper_settings.get("attributes", [name])
            checks.one_of("driven parameter", name, driven)
        if getattr(each, "relative", False):
            raise ValueError(f"the range of {name} must give values, not multiples")
        ranges.append(each if isinstance(each, Output) else usual[name])
    checks.distinct("parameters", [each.name for each in ranges], len(usual))
    return ranges


def _own_values(runner: Runner, ranges: Sequence[Output]) -> list[Fixed]:
    """A neural learner's settings as they come, unless a range of the user's rules them out."""
    if not runner.neural:
        return []
    agent, usual = sample_agent(runner), tuning_ranges(runner)
    own = {each.name: getattr(agent, each.name) for each in ranges}
    if any(value is None or value < 0 for value in own.values()):  # which a Fixed cannot hold
        return []
    allowed = all(r == usual[r.name] or r.low <= own[r.name] <= r.high for r in ranges)
    return [Fixed(**own)] if allowed else []


def _episodes_in_a_life(runner: Runner, start: Fixed, seed: int) -> int:
    """For a life that is counted in steps, about as many as `start` gets."""
    if not getattr(runner.task, "steps", None):
        return getattr(runner.task, "episodes", 1000)
    life: Any = runner.lives(start, run_seeds(seed, 1, "show"))
    return 1000 if life.diverged else math.ceil(life.steps * np.mean(1 / life.lengths))


def _latin_hypercube(size: int, count: int, random: np.random.Generator) -> np.ndarray:
    """Points that cover each parameter's whole range evenly."""
    strata = random.permuted(np.tile(np.arange(count), (size, 1)), axis=1).T
    evenly = (strata + random.random(strata.shape)) / count
    return evenly * (1 + 2 * _OVERSHOOT) - _OVERSHOOT


def _search[Baseline: (Fixed, Decay)](
    pool: Workers,
    runners: Sequence[Runner],
    express: Callable[[np.ndarray], Baseline],
    spread: Callable[[int, np.random.Generator], np.ndarray],
    seed: int,
    budget: int | None,
    objective: Objective,
    favourites: Sequence[Baseline] = (),
) -> Baseline:
    """Race points of the unit cube, draw the next round near the best, and end with a final."""
    lives = as_budget(budget, runner := runners[0])
    random = np.random.default_rng(checks.seed(seed))
    runs = 9 if lives >= 500 else 3 if lives >= 100 else 1
    fewest = min(objective.fewest, runs)
    lives_a_point = runs if fewest > 1 else {1: 1, 3: 2, 9: 2.5}[runs]  # a race's cost, at most
    finalists = list(favourites)
    counts = [int(share * lives / lives_a_point) for share in _ROUND_SHARES]
    points = spread(counts[0], random)
    runner.prepare(express(points[0]))
    for index, count in enumerate(counts):
        candidates = [express(point) for point in points]
        seeds = run_seeds(seed, runs, "tune", index * runs)
        heat = race(candidates, runners, seeds, pool, first=fewest, objective=objective)
        ranked = points[best_first(heat.fitness)]
        elite = ranked[: max(2, count // 9)].clip(-_OVERSHOOT, 1 + _OVERSHOOT)
        # The elite's centre averages out much of the luck that chose its members.
        promoted = np.vstack([elite.mean(axis=0), elite[: min(index + 1, lives // 300)]])
        finalists += [express(point) for point in promoted]
        if index == 0:
            _warn_if_blind(runner, heat.fitness)
            finalists.append(express(elite[0]))
        points = _around(elite, counts[-1], random)
    finalists = list(dict.fromkeys(finalists))
    # All run a third of the final's seeds, and the best third, or four, run the rest.
    lives_a_seed = len(finalists) / 3 + max(4, len(finalists) / 3 + 1) * 2 / 3
    first = max(1, int(_FINAL_SHARE * lives / lives_a_seed / 3))
    total = 3 * first if lives >= 100 else 1
    seeds = run_seeds(seed, total, "tune", len(_ROUND_SHARES) * runs)
    return finalists[race(finalists, runners, seeds, pool, first=first, objective=objective).winner]


def _around(elite: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """Children of the elite, spread along its own shape, so that they follow a ridge."""
    parents, here, there = elite[random.integers(len(elite), size=(3, count))]
    pulled = parents + 0.3 * (elite[: len(elite) // 3 + 1].mean(axis=0) - parents)
    return pulled + 0.4 * (here - there) + random.normal(0, 0.03, parents.shape)


def _warn_if_blind(runner: Runner, fitness: np.ndarray) -> None:
    if (fitness == fitness[0]).all():
        warnings.warn(
            f"every setting scores the same on {runner.name}, so the choice is arbitrary: check "
            "that the parameters reach the agent, and that a life is long enough to learn in",
            stacklevel=2,
        )


def _fixed_at(ranges: Sequence[Output], point: np.ndarray) -> Fixed:
    pairs = zip(ranges, point, strict=True)
    values: dict[str, Any] = {each.name: _round_value_at(each, x) for each, x in pairs}
    return Fixed(**values)


def _value_at(output: Output, x: float) -> float:
    return min(max(output.at(min(max(float(x), 0), 1)), output.low), output.high)


def _position_of(output: Output, value: float) -> float:
    positions = np.linspace(0, 1, 1001)
    return float(np.interp(value, [output.at(x) for x in positions], positions))


def _round_value_at(output: Output, x: float) -> float:
    """To four digits of its scale, so that what is printed is what was scored."""
    value = _value_at(output, x)
    if output.name in COUNTS:
        # With powers of two, minibatches divide a rollout evenly.
        even = 2 ** round(math.log2(max(value, 1)))
        fits = output.name in ("n_steps", "batch_size") and output.low <= even <= output.high
        return even if fits else max(1, round(value))
    scale = value if output.curve == "log" else output.high or 1
    return min(max(round(value, 4 - math.ceil(math.log10(scale))), output.low), output.high)
