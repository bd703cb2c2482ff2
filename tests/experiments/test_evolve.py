import os
import signal

import gymnasium as gym
import numpy as np
import pytest
from distributed import Client, LocalCluster

import grnm_gym as grnm
from grnm_gym.experiments.search import Interrupted
from grnm_gym.lives.seeds import run_seeds

MAZE = "grnm/CostMaze-v0"
SMALL = {"generations": 3, "population": 12, "runs": 3}


def scores_of(outcome):
    return outcome.best, [(record["best"], record["median"]) for record in outcome.log]


def tag_of(modulator, seed):
    return modulator.genome.inputs[0][0] + np.random.default_rng(seed).normal()


def test_grneat_beats_its_first_generation_and_the_agents_defaults_on_unseen_seeds():
    first, last = (
        grnm.evolve(MAZE, optimizer="grneat", generations=generations, population=40, runs=9).best
        for generations in (1, 15)
    )
    before, after, fixed = (grnm.evaluate(MAZE, m, runs=200).mean for m in (first, last, None))
    assert after > max(before, fixed) + 2


def test_threads_and_the_gymnasium_loop_give_the_same_evolution():
    settings = SMALL | {"episodes": 4}
    task = grnm.Task(MAZE, max_steps=600)
    wrapped = grnm.Task(lambda: gym.Wrapper(gym.make(MAZE)), max_steps=600)
    alone = scores_of(grnm.evolve(task, workers=1, **settings))
    assert scores_of(grnm.evolve(task, workers=2, **settings)) == alone
    assert scores_of(grnm.evolve(wrapped, workers=1, **settings)) == alone
    assert scores_of(grnm.evolve(task, seed=1, **settings)) != alone


def test_processes_and_dask_give_the_same_evolution_even_when_a_worker_is_killed(tmp_path):
    def fitness(modulator, seed):
        if seed == fatal_seed and os.getpid() != parent and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return modulator.genome.inputs[0][0] + np.random.default_rng(seed).normal()

    def users_fitness(modulator, seed):
        return 1 / 0

    parent, fatal_seed = os.getpid(), int(run_seeds(0, 4, "evolve")[3])  # in generation 2
    alone = scores_of(grnm.evolve(run=fitness, workers=1, **SMALL))
    marker = tmp_path / "process"
    assert scores_of(grnm.evolve(run=fitness, workers=2, **SMALL)) == alone
    assert marker.exists()

    marker = tmp_path / "dask"
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        protocol="tcp://",
        processes=True,
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        local_directory=str(tmp_path),
    ) as cluster:
        address = cluster.scheduler_address
        assert scores_of(grnm.evolve(run=fitness, scheduler=address, **SMALL)) == alone
        assert marker.exists()
        with Client(address) as client:
            compiled = scores_of(grnm.evolve(MAZE, **SMALL))
            assert scores_of(grnm.evolve(MAZE, scheduler=client, **SMALL)) == compiled
            with pytest.raises(ZeroDivisionError) as caught:
                grnm.evolve(run=users_fitness, scheduler=client, **SMALL)
    assert caught.traceback[-1].name == "users_fitness"


def test_a_generation_shares_its_seeds_and_no_seed_serves_two_purposes():
    def fitness(modulator, seed):
        seen[-1].append(seed)
        return tag_of(modulator, seed)

    seen = [[]]
    grnm.evolve(run=fitness, workers=1, progress=lambda _: seen.append([]), **SMALL)
    assert [len(set(seeds)) for seeds in seen] == [3, 3, 3, 12]
    everything = {seed for seeds in seen for seed in seeds}
    assert len(everything) == 21
    assert not everything & set(run_seeds(0, 1000, "evaluate").tolist())


def test_without_racing_every_genome_gets_every_run():
    raced, full = (grnm.evolve(run=tag_of, workers=1, racing=r, **SMALL) for r in (True, False))
    assert raced.log[0]["lives"] < full.log[0]["lives"] == 36


def test_diverging_learners_do_not_stop_an_evolution():
    def fitness(modulator, seed):
        if len(frail) < 3:
            frail.add(modulator)
        if modulator in frail:
            raise grnm.DivergenceError
        return tag_of(modulator, seed)

    frail = set()
    outcome = grnm.evolve(run=fitness, workers=1, **SMALL)
    assert outcome.log[0]["diverged"] == 3
    assert outcome.best not in frail


def test_a_fitness_that_ignores_the_genome_is_reported():
    with pytest.warns(UserWarning, match="same fitness"):
        grnm.evolve(run=lambda modulator, seed: seed, workers=1, **SMALL)


def test_ctrl_c_hands_over_the_modulator_and_a_resume_ends_as_an_unbroken_run(tmp_path):
    def interrupt(record):
        assert grnm.load(tmp_path / "best.json").provenance["generation"] == record["generation"]
        if record["generation"] == 2:
            raise KeyboardInterrupt

    tasks = [MAZE, grnm.Task(MAZE, max_steps=200, name="short")]
    with pytest.raises(Interrupted) as caught:
        grnm.evolve(tasks, out=tmp_path, progress=interrupt, **SMALL)
    assert caught.value.best == grnm.load(tmp_path / "best.json")
    with pytest.raises(ValueError, match=r"tasks\.1\.max_steps was 200 and is now 300"):
        grnm.evolve([MAZE, grnm.Task(MAZE, max_steps=300)], out=tmp_path, resume=True, **SMALL)
    resumed = grnm.evolve(tasks, out=tmp_path, resume=True, workers=1, **SMALL)
    assert scores_of(resumed) == scores_of(grnm.evolve(tasks, **SMALL))
    assert resumed.best == grnm.load(tmp_path / "best.json")
    assert len(resumed.log[0]["best_by_task"]) == 2


@pytest.mark.parametrize("optimizer", ["default", "paper", "cma-es"])
def test_a_run_starts_from_a_saved_modulator_and_its_command_makes_it_again(tmp_path, optimizer):
    outputs = ["alpha", grnm.Output("lam", high=0.9)]
    task = grnm.Task(MAZE, max_steps=300)
    first = grnm.evolve(task, signals="paper", outputs=outputs, epsilon=0.02, **SMALL).best
    assert eval(first.provenance["command"]).best == first
    first.save(tmp_path / "first.json")
    for start in (tmp_path / "first.json", first):
        second = grnm.evolve(task, start=start, optimizer=optimizer, **SMALL).best
        assert (second.signals, second.outputs) == (first.signals, first.outputs)
        assert eval(second.provenance["command"]).best == second


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"alpha": 0.5, "outputs": ["alpha"]}, "alpha= has no effect"),
        ({"objective": "gredy"}, "did you mean 'greedy'"),
        ({"budget": 500, "seconds": 5}, "only one of"),
        ({"budget": 20}, "budget must be at least"),
        ({"seconds": 0}, "seconds"),
        ({"signals": ["constant", "suprise"]}, "suprise"),
        ({"optimizer": "papr"}, "did you mean 'paper'"),
        ({"optimizer": "cma-es"}, "needs a start"),
        ({"start": grnm.Fixed()}, "a Modulator or a LinearMap"),
        ({"generations": 0}, "generations"),
        ({"population": 10**7}, "population"),
        ({"runs": 10**9}, "runs"),
        ({"tasks": []}, "number of tasks"),
        ({"generation": 3}, "generation"),
    ],
)
def test_bad_settings_are_named_before_a_folder_is_made(tmp_path, settings, message):
    with pytest.raises((ValueError, TypeError), match=message):
        grnm.evolve(**{"tasks": MAZE} | settings, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


class Gambler:
    def __init__(self, env, seed):
        self.epsilon, self.greed, self.lr, self.rng = 0.5, 0.5, 0.1, np.random.default_rng(seed)

    def act(self, observation):
        return int(self.rng.random() < self.epsilon + self.greed)

    def learn(self, *transition):
        pass


@pytest.mark.filterwarnings("ignore:every candidate")
@pytest.mark.parametrize(
    ("attributes", "driven"),
    [(None, ["epsilon"]), ({"epsilon": "greed", "alpha": "lr"}, ["alpha", "epsilon"])],
)
def test_the_defaults_suit_someone_elses_agent(attributes, driven):
    task = grnm.Task("grnm/CostMaze-v0", {"layout": ["S.G"]}, episodes=2, max_steps=20)
    setup = {"agent": Gambler, "attributes": attributes, "runs": 1, "workers": 1}
    best = grnm.evolve(task, generations=1, population=4, **setup).best
    assert [output.name for output in best.outputs] == driven
    assert "surprise" not in best.signals
    best = grnm.evolve(task, generations=1, population=4, td_error="lr", **setup).best
    assert "surprise" in best.signals


def test_an_outcome_or_its_folder_in_place_of_a_modulator_gets_directions(tmp_path):
    outcome = grnm.evolve("grnm/CostMaze-v0", generations=1, population=4, runs=1, out=tmp_path)
    with pytest.raises(TypeError, match=r"its modulator is `\.best`"):
        grnm.evaluate("grnm/CostMaze-v0", outcome)
    with pytest.raises(ValueError, match=r"its modulator is .*best\.json"):
        grnm.load(str(tmp_path))
