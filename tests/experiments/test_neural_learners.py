"""Every verb takes PPO, A2C and DQN."""

import json

import gymnasium as gym
import numpy as np
import pytest
import stable_baselines3

import grnm_gym as grnm
from grnm_gym.agents.catalogue import LEARNERS
from grnm_gym.cli import main
from grnm_gym.experiments import neural_ranges, tune
from grnm_gym.lives.runner import Runner
from grnm_gym.lives.trace import trace_life
from grnm_gym.wrappers.sb3 import NeuromodulationCallback

CART, PENDULUM = "grnm/CartPole-v0", "grnm/Pendulum-v0"
ALL = pytest.mark.parametrize("agent", [grnm.PPO, grnm.A2C, grnm.DQN])
GAMMA = grnm.Output("gamma", 1, 5, "complement", relative=True)
RATE = grnm.Output("learning_rate", 1, 3, relative=True)


def test_every_listed_learner_is_public():
    assert all(getattr(grnm, name) is cls for name, cls in LEARNERS.items())


@ALL
def test_a_life_is_the_one_that_train_gives(agent):
    result = grnm.evaluate(CART, grnm.Fixed(learning_rate=2e-3), agent=agent, episodes=20, runs=1)
    seed, env = int(result.seeds[0]), gym.make(CART)
    history = grnm.train(agent(env, seed, learning_rate=2e-3), env, 20, seed)
    assert result.returns[0].tolist() == history.returns.tolist()


def test_threads_and_processes_give_one_result():
    options = {"agent": grnm.A2C, "steps": 600, "runs": 3, "n_envs": 2, "greedy_episodes": 1}
    wrapped = grnm.Task(lambda: gym.Wrapper(gym.make(CART)))
    assert Runner(CART, grnm.A2C).compiled and not Runner(wrapped, grnm.A2C).compiled
    first, *others = (
        grnm.evaluate(task, "sb3", workers=workers, **options)
        for task, workers in [(CART, 1), (CART, 3), (wrapped, 2)]
    )
    for other in others:
        np.testing.assert_array_equal(first.returns, other.returns)
        np.testing.assert_array_equal(first.greedy_scores, other.greedy_scores)


@pytest.mark.parametrize("life", [{"steps": 1500}, {"episodes": 60}])
def test_a_learner_that_diverges_scores_worst_and_stops_no_search(life):
    options = {"agent": grnm.DQN, "workers": 1, **life}
    result = grnm.evaluate(CART, "sb3", learning_rate=1e30, runs=2, greedy_episodes=1, **options)
    assert result.diverged == 2 and np.isneginf(result.greedy_scores).all()
    rates = grnm.Output("learning_rate", 1e-4, 1e15, "log")
    assert grnm.tune(CART, parameters=rates, budget=30, **options).learning_rate < 1e13


@ALL
@pytest.mark.filterwarnings("ignore:every setting scores the same")
def test_what_tune_returns_goes_to_sb3(agent, tmp_path, monkeypatch):
    races, race = [], tune.race
    monkeypatch.setattr(tune, "race", lambda f, *a, **k: races.append(f) or race(f, *a, **k))
    tuned = grnm.tune(CART, agent=agent, steps=500, budget=30, workers=1, gamma=0.9)
    assert set(tuned.settings) == set(agent.tuned) - {"gamma"}
    assert grnm.Fixed(**{name: getattr(agent(CART), name) for name in tuned.settings}) in races[-1]
    tuned.save(tmp_path / "tuned.json")
    assert grnm.load(tmp_path / "tuned.json") == tuned
    model = getattr(stable_baselines3, agent.__name__)("MlpPolicy", CART, **tuned.settings)
    assert model.learning_rate == tuned.learning_rate


def test_a_schedule_keeps_what_cannot_be_driven():
    start = grnm.Fixed(learning_rate=1e-3, n_steps=8)
    options = {"agent": grnm.A2C, "steps": 400, "budget": 30, "workers": 1}
    decay = grnm.tune_decay(CART, start=start, parameters=start.driven, **options)
    assert decay.start.n_steps == decay.end.n_steps == 8
    with pytest.raises(ValueError, match="build the model with n_steps=8"):
        stable_baselines3.A2C("MlpPolicy", CART).learn(8, NeuromodulationCallback(decay))
    callback = NeuromodulationCallback(decay)
    stable_baselines3.A2C("MlpPolicy", CART, **start.settings).learn(8, callback)
    assert list(callback.modulation) == ["learning_rate"]


def test_baselines_are_tuned_over_what_the_modulator_moves():
    options = {"steps": 400, "budget": 30, "runs": 2, "workers": 1, "learning_rate": 1e-3}
    entries = grnm.compare(CART, agent=grnm.A2C, baselines="all", **options).candidates[CART]
    assert list(entries) == ["sb3-v1", "tuned", "decay", "random", "untuned"]
    moved = {"learning_rate", "gamma", "gae_lambda", "ent_coef"}
    assert set(entries["tuned"].driven) == {*moved, "n_steps"}
    assert set(entries["decay"].driven) >= moved


@ALL
def test_a_search_starts_from_the_learners_own_values(agent):
    runner = Runner(CART, agent, steps=300)
    outputs = neural_ranges.evolved_outputs(runner)
    still = neural_ranges.still_network(runner, neural_ranges.SIGNALS, outputs)
    for name, values in trace_life(runner, still, 0).outputs.items():
        own = 0.05 if name == "exploration_rate" else getattr(agent(CART), name)
        assert values[-1] == pytest.approx(own, rel=0.03 if name != "gamma" else 1e-3)


def test_an_evolved_modulator_runs_in_sb3(tmp_path):
    options = {"agent": grnm.PPO, "steps": 512, "n_steps": 128, "generations": 2, "population": 4}
    best = grnm.evolve(PENDULUM, **options, workers=1).best
    assert best == grnm.evolve(PENDULUM, **options, workers=2).best
    best.save(tmp_path / "mine.json")
    callback = NeuromodulationCallback(tmp_path / "mine.json")
    stable_baselines3.PPO("MlpPolicy", "Pendulum-v1", n_steps=64).learn(64, callback)
    assert set(callback.modulation) == set(best.driven) == {"learning_rate", "gamma", "gae_lambda"}


def test_a_complement_is_driven_only_if_it_is_named(constant_map):
    modulator = constant_map([RATE, GAMMA])
    for outputs, values in [(None, {"learning_rate": 14e-4}), (["gamma"], {"gamma": 0.7})]:
        callback = NeuromodulationCallback(modulator, outputs=outputs)
        stable_baselines3.A2C("MlpPolicy", CART, gamma=0.9).learn(5, callback)
        ours = grnm.NeuralModulation(grnm.A2C(CART, gamma=0.9), modulator, outputs=outputs)
        ours.live(steps=5)
        assert callback.modulation == pytest.approx(values) == ours.modulation
        assert (ours.agent.gamma, ours.agent.learning_rate) == (0.9, 7e-4)
    with pytest.raises(ValueError, match="1 minus the model's own, which is 0"):
        callback = NeuromodulationCallback(modulator, outputs=["gamma"])
        stable_baselines3.A2C("MlpPolicy", CART, gamma=1.0).learn(5, callback)


@pytest.mark.parametrize(
    ("call", "options", "message"),
    [
        (grnm.evaluate, {"modulator": grnm.Fixed(clip_range=0.1)}, "has no clip_range"),
        (grnm.evaluate, {"modulator": grnm.Fixed(gamma=0.9), "gamma": 0.8}, "gamma= has no effect"),
        (grnm.evaluate, {"modulator": "generic-v1"}, 'such as "sb3"'),
        (grnm.evaluate, {"td_error": "error"}, "td_error= has no effect"),
        (grnm.evaluate, {"tiles": 4}, "tiles"),
        (grnm.tune, {"parameters": "tau"}, "tau"),
        (grnm.tune, {"method": "grid"}, "for linear learners"),
        (grnm.tune_decay, {"parameters": "n_steps", "start": grnm.Fixed(n_steps=4)}, "schedule"),
        (grnm.evolve, {"outputs": [grnm.Output("clip_range")]}, "no clip_range to drive"),
        (grnm.evolve, {"outputs": [RATE, GAMMA]}, "gamma would not be driven"),
        (grnm.evolve, {"signals": ["surprise"]}, "needs a TD error"),
    ],
)
def test_what_would_do_nothing_is_refused(call, options, message):
    with pytest.raises(ValueError, match=message):
        call(CART, agent=grnm.A2C, steps=100, **options)


def test_a_linear_learner_refuses_sb3s_names():
    with pytest.raises((ValueError, AttributeError), match="n_steps"):
        grnm.evaluate("grnm/Maze-v0", grnm.Fixed(alpha=0.5, n_steps=8), runs=1)


def test_the_wrapper_says_what_to_use_instead():
    with pytest.raises(TypeError, match="NeuralModulation"):
        grnm.Neuromodulation(gym.make(CART), agent=grnm.PPO(CART))


def test_the_commands(tmp_path, capsys):
    life = [CART, "--agent", "a2c", "--steps", "300", "--workers", "1"]
    assert main(["evaluate", *life, "--runs", "2", "--json"]) == 0
    expected = grnm.evaluate(CART, agent=grnm.A2C, steps=300, runs=2).mean
    assert json.loads(capsys.readouterr().out)["mean"] == expected
    assert main(["tune", *life, "--budget", "30", "--test-runs", "2", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["tuned"]["n_steps"] >= 4
    search = ["--generations", "1", "--test-runs", "2", "--out", str(tmp_path), "--json"]
    assert main(["evolve", *life, *search]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert set(printed["tests"][0]["parameters"]) == {"learning_rate", "gamma", "gae_lambda"}
    assert "--population 16 --runs 1 " in printed["modulator"]["provenance"]["command"]
    assert main(["show", str(tmp_path), *life[:-2], "--out", str(tmp_path / "life.png")]) == 0
    assert (tmp_path / "life.png").read_bytes().startswith(b"\x89PNG")
