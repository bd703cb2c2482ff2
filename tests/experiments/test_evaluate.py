"""`evaluate`, its tasks, and its two ways of running a life."""

import dataclasses
import json
import tracemalloc
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest

import grnm_gym as grnm
from grnm_gym import Fixed, Output, Task
from grnm_gym.envs.catalogue import CATALOGUE
from grnm_gym.grn.signals import SIGNALS
from grnm_gym.lives import compiled as life
from grnm_gym.lives.runner import Runner

CAR, MAZE = "grnm/MountainCar-v0", "grnm/Maze-v0"
NEURAL_TASKS = ("grnm/CartPole-v0", "grnm/Pendulum-v0", "grnm/MountainCarContinuous-v0")
SARSA_TASKS = [
    name
    for name, entry in CATALOGUE.items()
    if entry.protocol.episodes > 1 and name not in NEURAL_TASKS
]
# Its returns tell any two paths apart.
PUDDLES = Task("grnm/PuddleWorld-v0", {"step_size": 5}, episodes=4, max_steps=300)
TIMED = grnm.LinearMap([[1.0]], ["episode_time"], ["lam"])
SAME_AGENT = SimpleNamespace(act=max, learn=max)


def assert_same(first, second):
    for field in ("seeds", "scores", "returns", "lengths", "greedy_scores"):
        np.testing.assert_array_equal(getattr(first, field), getattr(second, field), field)


def both_ways(task, candidate, seeds=(3, 2**31 - 1), **settings):
    """Require the same lives from the compiled loop and from env, wrapper and agent."""

    def wrapped():
        return gym.Wrapper(task.make())

    compiled = Runner(task, **settings)
    stepped = Runner(Task(wrapped, episodes=task.episodes), **settings)
    assert compiled.compiled and not stepped.compiled
    result = compiled.lives(candidate, seeds, greedy_episodes=2)
    assert_same(result, stepped.lives(candidate, seeds, greedy_episodes=2))
    return result


@pytest.mark.parametrize("name", ["grnm/CostMaze-v0", "grnm/SwingPendulum-v0"])
def test_the_two_loops_agree_on_generic(name):
    assert len(np.unique(both_ways(Task(name, episodes=6), grnm.load("generic")).returns)) > 3


@pytest.mark.parametrize("name", SARSA_TASKS)
def test_the_two_loops_agree_on_every_task(name, random_modulator):
    result = both_ways(Task(name, episodes=6), random_modulator(list(SIGNALS)))
    assert len(np.unique([result.returns, result.lengths])) > 3


@pytest.fixture(scope="module")
def candidates(random_modulator):
    multiples = [Output("alpha", 0.1, 10, "log", True), Output("epsilon", 0, 2, relative=True)]
    return {
        "own": Fixed(),
        "fixed": Fixed(0.7, 1, 0.93, 0.01),
        "decay": grnm.Decay(Fixed(1, epsilon=0.3), Fixed(0.2, epsilon=0), 1.5),
        "paper": random_modulator("paper", "paper"),
        "stream": random_modulator("stream", ["epsilon", "lam"]),
        "large": random_modulator(regulators=40),
        "multiples": random_modulator(outputs=multiples),
        "linear": grnm.LinearMap(np.random.default_rng(0).normal(size=(4, 8))),
    }


@pytest.mark.parametrize("learner", [grnm.Sarsa, grnm.QLearning, grnm.ExpectedSarsa])
def test_the_two_loops_agree_for_every_candidate_and_learner(candidates, learner):
    results = [both_ways(PUDDLES, each, agent=learner) for each in candidates.values()]
    assert len({result.returns.tobytes() for result in results}) == len(candidates)


@pytest.mark.parametrize(
    "settings",
    [
        {"accumulate": True, "lam": 0.3},
        {"alpha_bound": True},
        {"table_size": 400},
        {"tilings": 9, "bias": True},
        {"attributes": {"gamma": "gamma"}, "epsilon": 0.02},
    ],
    ids=lambda settings: next(iter(settings)),
)
def test_the_two_loops_agree_under_every_setting(random_modulator, settings):
    for candidate in (random_modulator(list(SIGNALS), ["gamma", "epsilon"]), Fixed(gamma=0.98)):
        result = both_ways(PUDDLES, candidate, **settings)
        assert (result.scores != Runner(PUDDLES).scores(candidate, result.seeds)).all()


def test_a_result_replays_in_the_users_own_loop(candidates):
    result = grnm.evaluate(MAZE, candidates["paper"], runs=3, seed=5)
    seed, env = int(result.seeds[2]), gym.make(MAZE)
    agent = grnm.Sarsa(env, seed)
    history = grnm.train(agent, grnm.Neuromodulation(env, candidates["paper"], agent), 30, seed)
    assert history.lengths.tolist() == result.lengths[2].tolist()
    assert result.scores[2] == -history.lengths.mean()


def test_lives_do_not_depend_on_what_ran_before_or_on_pauses(candidates):
    runner, seeds = Runner(CAR), np.arange(400)
    together = runner.lives(candidates["large"], seeds)
    assert together.lengths.sum() > 2 * life.STEPS_PER_CALL
    runner.scores(candidates["paper"], [7])
    backward = runner.lives(candidates["large"], seeds[::-1])
    np.testing.assert_array_equal(backward.lengths[::-1], together.lengths)


def test_one_seed_gives_one_result_whatever_the_threads(candidates):
    one, three, other = (
        grnm.evaluate(
            PUDDLES, candidates["paper"], runs=30, seed=seed, workers=count, greedy_episodes=1
        )
        for seed, count in [(0, 1), (0, 3), (1, 1)]
    )
    assert_same(one, three)
    assert one.mean != other.mean and len(set(one.scores)) > 20


def test_processes_agree_too_on_an_env_registered_in_a_notebook(run_python):
    source = """if True:
        import gymnasium as gym, grnm_gym as grnm

        class Coin(gym.Env):
            observation_space, action_space = gym.spaces.Discrete(1), gym.spaces.Discrete(2)
            def reset(self, *, seed=None, options=None):
                super().reset(seed=seed)
                return 0, {}
            def step(self, action):
                return 0, self.np_random.normal(action), True, False, {}

        gym.register("Coin-v0", "__main__:Coin")
        for workers in (1, 2):
            builder = lambda env, seed: grnm.QLearning(env, seed)
            print(grnm.evaluate("Coin-v0", agent=builder, runs=4, workers=workers).scores.tolist())
    """
    alone, shared = run_python("-c", source).splitlines()
    assert alone == shared and len(set(json.loads(alone))) == 4


def test_the_papers_fixed_parameters_give_its_score():
    result = grnm.evaluate(CAR, Fixed(0.714286, 1, 0.928571, 0.01), runs=300)
    assert result.mean == pytest.approx(-294.2, abs=7)  # published, from 100 runs that spread by 19
    assert result.returns.shape == result.lengths.shape == (300, 25)


def test_a_greedy_test_follows_the_life_and_does_not_change_it():
    fixed = Fixed(1, 0.93, 0.93, 0.3)
    plain, tested = (
        grnm.evaluate("grnm/CostMaze-v0", fixed, runs=300, greedy_episodes=n) for n in (0, 3)
    )
    assert plain.greedy_scores is None
    assert_same(plain, dataclasses.replace(tested, greedy_scores=None))
    assert tested.greedy_scores.max() == -14


def test_a_diverged_life_scores_worst_and_spoils_no_other():
    task, wild = Task(CAR, episodes=25), Fixed(1, 1, 1, 0.1)
    frail = {"agent": grnm.QLearning, "table_size": 20}  # off-policy, on shared features
    doomed = np.flatnonzero(np.isneginf(Runner(task, **frail).scores(wild, range(8))))  # nearly all
    result = both_ways(task, wild, doomed[:2], **frail)
    assert result.diverged == 2 and result.mean == result.greedy_scores[0] == -np.inf
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["scores"] == [None, None]
    used, tame = Runner(task, **frail), Fixed(0.1, 1, 0.5, 0)
    used.scores(wild, doomed[:1])
    assert_same(used.lives(tame, [1]), Runner(task, **frail).lives(tame, [1]))


def test_a_run_function_owns_its_life():
    def run(modulator, seed):
        return [modulator.alpha, float("nan"), float("inf")][seed % 3]

    result = grnm.evaluate(None, Fixed(0.25), run=run, runs=6, workers=1)
    assert result.scores.tolist() == [-np.inf if seed % 3 else 0.25 for seed in result.seeds]


def test_a_built_in_env_keeps_its_protocol_however_it_is_made():
    from grnm_gym.envs.maze import Maze

    expected = grnm.evaluate(MAZE, runs=2)
    for make in (Maze, lambda: gym.make(MAZE), lambda: gym.wrappers.ClipReward(Maze(), -1, 1)):
        assert_same(grnm.evaluate(make, runs=2, workers=1), expected)
    np.testing.assert_array_equal(expected.scores, -expected.lengths.mean(1))


def test_someones_wrapper_is_never_skipped():
    def doubled():
        return gym.wrappers.TransformReward(gym.make(CAR), lambda reward: 2 * reward)

    result = grnm.evaluate(doubled, runs=1, episodes=2)
    np.testing.assert_array_equal(result.returns, -2 * result.lengths)


def test_a_task_sets_the_arguments_the_cap_and_the_score():
    task = Task(CAR, {"goal": -0.3}, 3, 90, score=lambda history: history.lengths[-1])
    result = grnm.evaluate(task, runs=20)
    assert result.lengths.shape == (20, 3) and result.lengths.min() < result.lengths.max() == 90
    np.testing.assert_array_equal(result.scores, result.lengths[:, -1])
    endless = Task("grnm/SwingPendulum-v0", episodes=1, max_steps=9000)
    assert grnm.evaluate(endless, runs=1).lengths.tolist() == [[9000]]


def test_settings_may_be_given_to_the_task_or_to_evaluate():
    signals = {"custom_signals": {"mine": lambda agent, step: step.action == 0}}
    modulator = grnm.LinearMap([[1.0, -3.0]], ["episode_time", "mine"], ["epsilon"])
    in_task = dataclasses.replace(PUDDLES, t_max=20, agent_settings={"lam": 0.5, **signals})
    result = grnm.evaluate(PUDDLES, modulator, runs=1, t_max=20, lam=0.5, **signals)
    assert_same(result, grnm.evaluate(in_task, modulator, runs=1))
    assert result.mean != grnm.evaluate(PUDDLES, modulator, runs=1, lam=0.5, **signals).mean


def test_gymnasiums_tasks_have_a_protocol_unless_they_are_changed():
    cliff = Runner("CliffWalking-v1").task
    assert (cliff.episodes, cliff.max_steps, cliff.best) == (100, 1000, -13)
    assert Runner(Task("FrozenLake-v1", {"is_slippery": False})).task.best is None


def with_switches():
    return gym.wrappers.TransformAction(gym.make(CAR), sum, gym.spaces.MultiBinary(2))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"task": None}, "a task is a Gymnasium id"),
        ({"task": gym.Env()}, "function that returns a new env"),
        ({"task": dict}, "must return a Gymnasium env"),
        ({"task": with_switches}, "action space must be Discrete"),
        ({"task": "CartPole-v1"}, r"\[1, 3\] are unbounded"),
        ({"task": Task(lambda: gym.make(CAR), max_steps=9999)}, "own time limit is 2500"),
        ({"task": Task(CAR, agent_settings={"lam": 0}), "lam": 1}, "set both"),
        ({"task": Task(CAR, score=lambda history: None)}, "score must be a number"),
        ({"modulator": Fixed(0.5), "alpha": 0.1}, "alpha= has no effect"),
        ({"modulator": grnm.LinearMap([[0]], ["mine"], ["lam"])}, "custom_signals="),
        ({"modulator": grnm.LinearMap([[0]], ["constant"], [Output("heat")])}, "no attribute heat"),
        ({"custom_signals": {"mine": max}}, "'mine' has no effect"),
        ({"epsilom": 0.1}, "did you mean 'epsilon'"),
        ({"epsilon": 2}, "epsilon must be between"),
        ({"agent": "Sarsa"}, "agent must be a function"),
        ({"agent": lambda env, seed: None}, "lacks act or learn"),
        ({"agent": lambda env, seed, same=SAME_AGENT: same}, "a new agent"),
        ({"task": "MountainCar-v0", "modulator": TIMED}, "needs t_max="),
        ({"run": max}, "task has no effect with run="),
        ({"task": None, "run": lambda modulator, seed: None}, "must return a score"),
        ({"runs": 0}, "runs must be at least 1"),
        ({"episodes": 2.5}, "episodes must be a whole number"),
        ({"seed": -1}, "seed must be at least 0"),
    ],
)
def test_mistakes_are_named(arguments, cause):
    with pytest.raises((ValueError, TypeError, AttributeError), match=cause):
        grnm.evaluate(**{"task": CAR, "runs": 1, "workers": 1} | arguments)


@pytest.mark.parametrize(
    "size", [{"runs": 10**12}, {"runs": 10**7}, {"episodes": 10**7}, {"greedy_episodes": 10**12}]
)
def test_a_result_past_the_limit_is_refused_before_allocating(size):
    grnm.evaluate(CAR, runs=1)
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match="at most 100,000,000"):
            grnm.evaluate(CAR, **size)
        assert tracemalloc.get_traced_memory()[1] < 1_000_000
    finally:
        tracemalloc.stop()
