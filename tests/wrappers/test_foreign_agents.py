"""Agents that know nothing of this package."""

import copy
import dataclasses
import pickle
from collections import defaultdict
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest

import grnm_gym as grnm
from grnm_gym import Output
from grnm_gym.lives.runner import Runner

CAR, MAZE = "grnm/MountainCar-v0", "grnm/CostMaze-v0"
NAMES = {"alpha": "lr", "epsilon": "eps"}


class Tabular:
    def __init__(self, env, seed, lr=0.5, eps=0.1):
        actions = env.action_space.n
        self.q = defaultdict(lambda: np.zeros(actions))
        self.rng, self.lr, self.eps, self.delta = np.random.default_rng(seed), lr, eps, None

    def values(self, state):
        return self.q[state]

    def act(self, state):
        values = self.values(state)
        explore = self.rng.random() < self.eps
        return int(self.rng.integers(len(values)) if explore else values.argmax())

    def learn(self, state, action, reward, following, terminated, truncated):
        target = reward + (0 if terminated else self.values(following).max())
        self.delta = target - self.values(state)[action]
        self.move(state, action, self.lr * self.delta)

    def move(self, state, action, change):
        self.q[state][action] += change


class TileCoded(Tabular):
    def __init__(self, env, seed, lr=0.125, eps=0.0):
        super().__init__(env, seed, lr, eps)
        self.space, self.w = env.observation_space, np.zeros((4, 9, 9, 3))

    def tiles(self, state):
        scaled = 8 * (state - self.space.low) / (self.space.high - self.space.low)
        return range(4), *(scaled[:, None] + np.arange(4) / 4).astype(int)

    def values(self, state):
        return self.w[self.tiles(state)].sum(0)

    def move(self, state, action, change):
        self.w[(*self.tiles(state), action)] += change


class Neural:
    def __init__(self, env, seed, lr=0.25):
        import torch

        self.net = torch.nn.Embedding(env.observation_space.n, env.action_space.n)
        torch.nn.init.zeros_(self.net.weight)
        self.optimizer = torch.optim.SGD(self.net.parameters(), lr=lr)
        self.td_error = None

    def act(self, state):
        return int(self.net.weight[state].argmax())

    def learn(self, state, action, reward, following, terminated, truncated):
        target = reward + (not terminated) * self.net.weight[following].max().detach()
        error = target - self.net.weight[state, action]
        self.optimizer.zero_grad()
        error.square().backward()
        self.optimizer.step()
        self.td_error = error.detach()


@dataclasses.dataclass(slots=True)
class Slotted:
    lr: float = 0.01


def stepped(modulator, agent, steps=1, **options):
    env = grnm.Neuromodulation(gym.make(CAR), modulator, agent, **options)
    env.reset(seed=0)
    for _ in range(steps):
        env.step(0)
    return env


KINDS = {
    "tabular": (Tabular, MAZE, "lr", 0.5, 40, {"td_error": "delta"}),
    "tile-coded": (TileCoded, CAR, "lr", 0.125, 12, {"td_error": lambda agent: agent.delta}),
    "torch": (Neural, MAZE, "optimizer.param_groups.0.lr", 0.25, 25, {}),
}


@pytest.mark.parametrize("kind", KINDS)
def test_modulation_takes_effect_and_the_agent_learns(kind, constant_map):
    build, task, path, lr, episodes, options = KINDS[kind]

    def lengths(lr, modulator=None, episodes=3, **options):
        env = gym.make(task)
        agent = build(env, 0, lr=lr)
        if modulator is not None:
            env = grnm.Neuromodulation(env, modulator, agent, attributes={"alpha": path}, **options)
        return grnm.train(agent, env, episodes, seed=0).lengths.tolist()

    # Twice the starting rate, written by the wrapper, is that rate given to the constructor.
    doubling = constant_map([Output("alpha", 2, 2, relative=True)])
    assert lengths(lr, doubling) == lengths(2 * lr) != lengths(lr)
    network = grnm.LinearMap([[0.5, 0.5]], ["surprise", "error_sign"], ["alpha"])
    learned = lengths(lr, network, episodes, **options)
    assert np.median(learned[-5:]) < 0.6 * np.mean(learned[:3])


@pytest.mark.parametrize(
    ("output", "start", "activity", "expected"),
    [
        (Output("alpha"), 0.001, 0.5, 0.001),
        (Output("alpha"), 0.001, 0.75, 0.0015),
        (Output("alpha"), 0.001, 1e-9, 0.00002),
        (Output("alpha"), 0.9, 0.9, 1.0),
        (Output("alpha"), 30.0, 0.75, 45.0),
        (Output("alpha", 0.01, 1, "log"), 0.001, 0.5, 0.0002),
        (Output("alpha", 1e-5, 1e-3, "log"), 0.5, 0.5, 1e-4),
        (Output("heat", -2, 6), 1.0, 0.25, 0.0),
        (Output("heat", 0.1, 10, "log", relative=True), 3.0, 0.75, 3 * 10**0.5),
        (Output("heat", 0, 2, relative=True), -3.0, 0.25, -1.5),
    ],
)
def test_outputs_reach_the_agent_on_its_scale(constant_map, output, start, activity, expected):
    agent = SimpleNamespace(value=start)
    env = stepped(constant_map([output], activity), agent, 3, attributes={output.name: "value"})
    assert agent.value == env.modulation[output.name] == pytest.approx(expected, abs=1e-12)
    assert type(agent.value) is float


def test_targets_may_be_setters_keys_and_nested(constant_map):
    seen, config = [], {"groups": [{"lr": 0.1}], "gamma": 0.1, "inner": SimpleNamespace(eps=0.9)}
    attributes = {"alpha": "groups.0.lr", "gamma": "gamma", "epsilon": "inner.eps"}
    modulator = constant_map(["alpha", "gamma", "lam", "epsilon"], 0.75)
    env = stepped(modulator, config, attributes=attributes | {"lam": seen.append})
    config["groups"] = [{"lr": 0.0}]  # as torch does when it loads a checkpoint
    env.step(0)
    written = (config["groups"][0]["lr"], config["gamma"], *seen, config["inner"].eps)
    assert written == pytest.approx((0.15, 1 - 0.25**3, 0.9375, 0.9375, 0.75**3 / 2))


def test_a_setter_of_a_multiple_needs_its_start(constant_map):
    seen, modulator = [], constant_map(["alpha"], 0.25)
    with pytest.raises(ValueError, match=r'starts=\{"alpha"'):
        stepped(modulator, None, attributes={"alpha": seen.append})
    stepped(modulator, None, attributes={"alpha": seen.append}, starts={"alpha": 0.01}).restart()
    assert seen == pytest.approx([0.005, 0.01])


@pytest.mark.parametrize("agent", [SimpleNamespace(lr=0.01), Slotted()], ids=["plain", "slots"])
def test_wrapping_again_does_not_compound(constant_map, agent):
    modulator, wrappers = constant_map(["alpha"], 0.75), []
    for _ in range(3):
        wrappers.append(stepped(modulator, agent, attributes={"alpha": "lr"}))
        assert agent.lr == pytest.approx(0.015)
    stacked = grnm.Neuromodulation(wrappers[0], modulator, agent, attributes={"alpha": "lr"})
    stacked.step(0)
    assert agent.lr == pytest.approx(0.015)
    agent.lr = 0.1  # the user's own change is a new start
    stepped(modulator, agent, attributes={"alpha": "lr"})
    assert agent.lr == pytest.approx(0.15)


def test_a_checkpointed_agent_does_not_compound_nor_need_this_package(constant_map):
    agent, modulator = SimpleNamespace(alpha=0.01), constant_map(["alpha"], 0.75)
    stepped(modulator, agent)
    saved = pickle.dumps(agent)
    assert b"grnm_gym" not in saved
    for twin in (pickle.loads(saved), copy.deepcopy(agent)):
        stepped(modulator, twin).restart()
        assert twin.alpha == 0.01


def test_a_custom_signal_sees_the_agent_and_the_step():
    seen = []

    def pushing_right(agent, step):
        seen.append((agent, step))
        return step.action == 2

    modulator = grnm.LinearMap([[2.0]], ["right"], [Output("heat")])
    agent = SimpleNamespace(heat=0.0)
    env = stepped(modulator, agent, custom_signals={"right": pushing_right})
    assert (env.signals, agent.heat) == ({"right": 0.0}, 0.5)
    observation = env.step(2)[0]
    assert (env.signals, agent.heat) == ({"right": 1.0}, pytest.approx(1 / (1 + np.exp(-2))))
    (_, first), (who, second) = seen
    assert who is agent and (second.reward, second.terminated) == (-1, False)
    assert (second.observation == first.next_observation).all()
    assert second.next_observation is observation


@pytest.mark.parametrize("value", [1.5, -0.1, float("nan"), None, "high", [0.1, 0.2]])
def test_a_custom_signal_out_of_range_is_named(random_modulator, value):
    with pytest.raises(ValueError, match="'mine' must be a number from 0 to 1"):
        stepped(random_modulator(["mine"]), None, custom_signals={"mine": lambda *_: value})


def test_the_td_error_that_is_read_is_the_last_updates(random_modulator):
    agent = SimpleNamespace(alpha=0.1, td_error=None)
    env = stepped(random_modulator(["error_sign"], ["alpha"]), agent)
    assert env.signals == {"error_sign": 0.5}
    agent.td_error = np.float32(-3)
    env.step(0)
    assert env.signals == {"error_sign": 0.0}
    agent.td_error = np.zeros(32)
    with pytest.raises(TypeError, match="one number"):
        env.step(0)
    agent.td_error = float("inf")
    with pytest.raises(grnm.DivergenceError):
        env.step(0)


class Awkward:
    learning_rate, zero, schedule = 0.1, 0.0, staticmethod(abs)
    derived = property(lambda self: 0.1)


RATE = {"attributes": {"alpha": "learning_rate"}}


@pytest.mark.parametrize(
    ("signals", "options", "error", "advice"),
    [
        ("stream", {}, AttributeError, r'attributes=\{"alpha"'),
        ("stream", {"attributes": {"alpha": "learnig_rate"}}, AttributeError, "'learning_rate'?"),
        ("stream", {"attributes": {"alhpa": "learning_rate"}}, ValueError, "did you mean 'alpha'"),
        ("stream", {"attributes": {"alpha": "schedule"}}, TypeError, "give a setter"),
        ("stream", {"attributes": {"alpha": "derived"}}, AttributeError, "cannot be set"),
        ("stream", {"attributes": {"alpha": "zero"}}, ValueError, "starting value, which is 0"),
        ("stream", {"attributes": {"lam": "zero", "gamma": "zero"}}, ValueError, "two outputs"),
        ("stream", {"attributes": {"alpha": 0.1}}, TypeError, "name or a function"),
        ("stream", {"attributes": ["alpha"]}, TypeError, "must be a dict"),
        ("stream", {"attributes": {}}, ValueError, "nothing would be driven"),
        ("stream", RATE | {"starts": {"gamma": 1}}, ValueError, "unknown driven output"),
        ("stream", RATE | {"custom_signals": {"mine": max}}, ValueError, "no effect"),
        ("stream", RATE | {"custom_signals": {"constant": max}}, ValueError, "built-in"),
        (["mine"], RATE, ValueError, "custom_signals="),
        (["mine"], RATE | {"custom_signals": {"mine": 0.5}}, TypeError, "functions"),
        (["surprise"], RATE, ValueError, "td_error="),
        (["surprise"], RATE | {"td_error": "delta"}, AttributeError, "no attribute 'delta'"),
        (["novelty"], RATE, ValueError, '"blackbox"'),
    ],
)
def test_mistakes_fail_at_once_with_advice(random_modulator, signals, options, error, advice):
    with pytest.raises(error, match=advice):
        grnm.Neuromodulation(gym.make(CAR), random_modulator(signals), Awkward(), **options)


def test_attributes_choose_among_fixed_parameters():
    agent = SimpleNamespace(lr=0.5, eps=0.1, gamma=0.9)
    stepped(grnm.Fixed(alpha=0.2, gamma=0.5), agent, attributes=NAMES)
    assert (agent.lr, agent.eps, agent.gamma) == (0.2, 0.1, 0.9)
    with pytest.raises(ValueError, match="nothing is driven"):
        stepped(grnm.Fixed(gamma=0.5), agent, attributes=NAMES)


def test_evaluate_equals_the_users_own_loop(random_modulator):
    modulator = random_modulator("stream")

    def own_loop(modulator, seed):
        env = gym.make(MAZE)
        agent = Tabular(env, seed, lr=0.3)
        env = grnm.Neuromodulation(env, modulator, agent, attributes=NAMES)
        return grnm.train(agent, env, 3, seed).returns.mean()

    common = {"modulator": modulator, "runs": 3, "workers": 1}
    built = grnm.evaluate(MAZE, agent=Tabular, attributes=NAMES, lr=0.3, episodes=3, **common)
    np.testing.assert_array_equal(built.scores, grnm.evaluate(run=own_loop, **common).scores)
    with pytest.raises(ValueError, match="eps= has no effect"):
        grnm.evaluate(MAZE, agent=Tabular, attributes=NAMES, eps=0.3, **common)
    with pytest.raises(ValueError, match="did you mean 'alpha'"):
        grnm.evaluate(MAZE, grnm.Fixed(0.1), agent=Tabular, attributes=NAMES | {"alhpa": print})


def test_candidates_in_one_comparison_each_use_what_they_need(random_modulator):
    setup = {"agent": Tabular, "attributes": NAMES, "lr": 0.3, "episodes": 6}
    mine = {"custom_signals": {"mine": lambda agent, step: step.action / 4}}
    task, stream = grnm.Task(MAZE, max_steps=200), random_modulator("stream")
    runner = Runner(task, **setup, **mine)
    for candidate in (random_modulator(["constant", "mine"]), stream, grnm.Fixed(0.5)):
        runner.prepare(candidate)
    alone = grnm.evaluate(task, stream, runs=4, workers=1, **setup)
    np.testing.assert_array_equal(runner.scores(stream, alone.seeds), alone.scores)
    assert len(set(alone.scores)) > 1


def test_a_greedy_test_turns_their_exploration_off():
    common = {"agent": Tabular, "runs": 1, "episodes": 60, "greedy_episodes": 2, "workers": 1}
    result = grnm.evaluate(MAZE, attributes=NAMES, lr=1.0, eps=0.5, **common)
    assert result.greedy_scores == [-14] and result.returns[0, -10:].mean() < -20
    with pytest.raises(ValueError, match=r'attributes=\{"epsilon"'):
        grnm.evaluate(MAZE, **common)


class Choosy(TileCoded):
    def act(self, state):
        values = self.values(state)
        return self.rng.choice(np.flatnonzero(values == values.max()))  # fails on NaN


class Overflowing(Tabular):
    def move(self, state, action, change):
        self.lr = self.lr**2 + 2.0


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    ("build", "task"),
    [(Tabular, MAZE), (TileCoded, CAR), (Choosy, CAR), (Neural, MAZE), (Overflowing, MAZE)],
)
def test_their_divergence_scores_worst(build, task):
    task = grnm.Task(task, episodes=4, max_steps=300)
    result = grnm.evaluate(
        task, agent=build, lr=1e3 if build is Neural else 1e30, runs=1, workers=1
    )
    assert result.scores == [-np.inf] and np.isnan(result.returns[0, -1])


def test_their_bugs_and_their_placeholders_are_not_divergence():
    class Logging(Tabular):
        def __init__(self, env, seed):
            super().__init__(env, seed)
            self.buffer, self.losses = np.full(5, np.nan), []

        def move(self, *arguments):
            self.losses.append(float("nan"))
            super().move(*arguments)

    class Buggy(Logging):
        def move(self, *arguments):
            raise KeyError("their bug")

    assert np.isfinite(grnm.evaluate(MAZE, agent=Logging, runs=1, episodes=1).mean)
    with pytest.raises(KeyError, match="their bug"):
        grnm.evaluate(MAZE, agent=Buggy, runs=1)


@pytest.mark.filterwarnings("ignore:every candidate")
def test_an_evolution_goes_on_past_their_divergence():
    first = []

    class Frail(Tabular):
        def move(self, state, action, change):
            first[:] = first or [self]
            super().move(state, action, np.nan if self is first[0] else change)

    setup = {"agent": Frail, "attributes": NAMES, "episodes": 1, "workers": 1}
    search = {"generations": 2, "population": 10, "runs": 1, "progress": False}
    task = grnm.Task(MAZE, max_steps=20)
    outcome = grnm.evolve(task, signals="stream", outputs=list(NAMES), **search, **setup)
    assert first and len(outcome.log) == 2 and np.isfinite(outcome.log[-1]["best"])


def test_the_default_modulator_suits_the_agent():
    env = gym.make(CAR)
    ours = grnm.Neuromodulation(env, agent=grnm.Sarsa(env))
    assert ours.modulator == grnm.load("generic")
    assert ours.spec.additional_wrappers[-1].kwargs["modulator"] == ours.modulator.name
    agent = SimpleNamespace(alpha=0.001, epsilon=0.1)
    for modulator in (None, "blackbox"):
        theirs = stepped(modulator, agent, 50)
        assert theirs.modulator == grnm.load("blackbox") and "lam" not in vars(agent)
        assert 0.00002 <= agent.alpha <= 0.002 and agent.alpha != 0.001
    with pytest.warns(UserWarning, match="learning rate is not driven"):
        stepped(None, SimpleNamespace(lr=0.001, epsilon=0.1))


def test_an_agent_that_cannot_be_shown_each_step_gets_blackbox_and_refuses_generic():
    inner = gym.make(CAR)
    agent = grnm.Sarsa(gym.wrappers.RescaleObservation(inner, np.float32(0), np.float32(1)))
    envs = gym.make_vec(CAR, 1)
    for wrap, env, its, advice in (
        (grnm.Neuromodulation, inner, agent, "outside the wrappers that change observations"),
        (grnm.VectorNeuromodulation, envs, grnm.Sarsa(inner), "on a single env"),
    ):
        assert wrap(env, agent=its).modulator == grnm.load("blackbox")
        with pytest.raises(ValueError, match=advice):
            wrap(env, "generic", agent=its)
