"""Every built-in signal against its definition, worked out from the whole history of a life."""

import math
from collections import Counter

import gymnasium as gym
import numpy as np
import pytest

import grnm_gym as grnm
from grnm_gym.grn.signals import PAPER_SIGNALS, SIGNALS
from grnm_gym.grn.signals.foresight import MOVES_KEPT

T_MAX = 30
COUNTED = ("countable", "move_visits", "state_visits", "move_randomness")


def share(part, whole):
    return part / whole if whole > 0 else 0.5


def squashed(value, unit):
    return 0.5 + 0.5 * value / (abs(value) + unit or 1)


def smoothed(values):
    return np.average(values[-25:], weights=range(1, min(len(values), 25) + 1))


def fading(values, rate):
    """An exponential mean that starts from 0."""
    return rate * np.dot(values, (1 - rate) ** np.arange(len(values))[::-1])


def running(values, rate, first=0.0):
    """The plain mean at first, and later an exponential one."""
    mean = first
    for count, value in enumerate(values, 1):
        mean += max(rate, 1 / count) * (value - mean)
    return mean


def signed_share(values, rate):
    return share(fading(np.maximum(values, 0), rate), fading(np.abs(values), rate))


class Diary:
    """All that has happened, with each step noted after the env's move and before the update."""

    def __init__(self):
        self.rewards, self.errors, self.visits = [], [], Counter()
        self.returns, self.lengths, self.terminated = [], [], []
        self.qualities, self.masses = [], []
        self.coming, self.bests, self.leads, self.excesses = [], [], [], []
        self.last_outcomes, self.differences, self.ends = {}, [], set()

    def note_step(self, agent, gamma, observation, action, reward, following, terminated):
        w, e = agent.weights, agent.traces
        self.rewards.append(reward)
        self.ends.add(terminated)
        self.errors.append(agent.td_error)
        alignment = (w * e).sum() / max((w * w).sum() * (e * e).sum(), 1e-5)
        self.qualities.append(max(0, 1 + 1000 * alignment))
        self.masses.append(e.mean())
        active = agent.active_features(observation)
        self.visits_here = np.mean([self.visits[feature, action] for feature in active])
        self.trace_here = e[active, action].mean()
        ahead = [] if terminated else agent.active_features(following)
        values = w[ahead].sum(axis=0)
        best = np.flatnonzero(values >= values.max() - 1e-12)[0]
        tries = [sum(self.visits[f, each] for f in ahead) / len(active) for each in range(3)]
        self.best_tries, self.fewest_tries = tries[best], min(tries)
        self.best_trace = e[ahead, best].sum() / len(active)
        self.coming.append(reward + gamma * values.max() - w[active, action].sum())
        self.bests.append(values.max())
        self.excesses.append(values.max() - running(self.bests, 0.01))
        self.leads.append(values.max() - values.mean())
        move, outcome = active[0] * 3 + action, (None if terminated else ahead[0], reward)
        last_move, last_outcome = self.last_outcomes.get(move % MOVES_KEPT, (None, None))
        self.differences += [outcome != last_outcome] if move == last_move else []
        self.last_outcomes[move % MOVES_KEPT] = move, outcome
        self.visits.update((feature, action) for feature in active)

    def note_end(self, terminated):
        self.lengths.append(len(self.masses))
        self.returns.append(sum(self.rewards[-len(self.masses) :]))
        self.terminated.append(terminated)
        self.qualities, self.masses = [], []

    def signals(self):
        t, steps, done = len(self.masses), len(self.rewards), len(self.returns)
        rewards, errors, returns = np.array(self.rewards), np.array(self.errors), self.returns
        length = running(self.lengths, 0.2, first=100)
        fast, slow = (fading(abs(errors), rate) for rate in (0.04, 0.001))
        recent = running(returns, 0.3)
        gaps = [abs(returns[n] - running(returns[:n], 0.1)) if n else 0 for n in range(done)]
        spread, span = running(gaps, 0.1), np.ptp(returns or [0])
        shock = abs(errors[-1]) + fading(abs(errors), 0.01)
        lasting = fading(abs(errors), 0.005)
        costly = np.clip((running(rewards < 0, 0.002) - 0.5) / 0.2, 0, 1)
        varied, size = running(self.differences, 0.005), running(abs(rewards), 0.005)
        coming, usual_coming = self.coming[-1], running(np.abs(self.coming), 0.01)
        gains = np.flatnonzero(rewards[:-1] > 0) + 1
        wait, usual_wait = steps - max(gains, default=0), running(np.diff([0, *gains]), 0.1)
        peak = usual = 0
        for count in range(1, done + 1):
            usual = running(returns[:count], 0.1)
            peak = max(usual, peak + 0.01 * (usual - peak)) if count > 1 else usual
        return {
            "slump": (peak - usual) / (peak - usual + 0.15 * span) if peak > usual else 0,
            "episodic": len(self.ends) == 2,
            "continuing": len(self.ends) == 1,
            "all_equal": len(set(rewards)) == 1,
            "headroom": (rewards.max() - running(rewards, 0.002)) / (np.ptp(rewards) or 1),
            "maturity": math.log10(steps / 100) / 4,
            "own_alpha": 1 + math.log10(0.5) / 3,
            "own_epsilon": 2 / 3,
            "uncountable": 1,
            **dict.fromkeys(COUNTED, 0),
            "costly": costly,
            "free": 1 - costly,
            "payoff": squashed(rewards[-1], size),
            "evenness": size / abs(rewards).max() if rewards.any() else 0,
            "drought": (wait / (wait + 2 * usual_wait)) ** 2,
            "tabular": 0,
            "tiled": 1,
            "chance": 1.1 * varied / (varied + 0.1),
            "tidings": squashed(coming, usual_coming),
            "shock": abs(coming) / (abs(coming) + usual_coming) if coming else 0,
            "novelty_ahead": 1 / math.sqrt(1 + self.best_tries),
            "untried": 1 / math.sqrt(1 + self.fewest_tries),
            "revisit_ahead": self.best_trace,
            "value_sign": squashed(self.bests[-1], running(np.abs(self.bests), 0.01) / 10),
            "value_level": squashed(self.excesses[-1], running(np.abs(self.excesses), 0.01)),
            "stakes": self.leads[-1] / (self.leads[-1] + running(self.leads, 0.01) or 1),
            "quality": smoothed(self.qualities),
            "trace_mass": 1 - (50 * smoothed(self.masses)) ** 2,
            "episode_time": 1 - math.exp(-((t / T_MAX) ** 2)),
            "constant": 1,
            "experience": done / (done + 10),
            "lateness": t / (t + length),
            "surprise": share(fast, fast + slow),
            "error_sign": signed_share(errors, 0.01),
            "novelty": 1 / math.sqrt(1 + self.visits_here),
            "revisit": self.trace_here,
            "reward_sign": signed_share(rewards, 0.001),
            "age": steps / (steps + 3000),
            "horizon": length / (length + 50),
            "finishing": running(self.terminated, 0.2),
            "standing": (recent - min(returns)) / span if span else 0,
            "volatility": 2 * spread / span if span else 0,
            "reward_density": running(rewards != 0, 0.002),
            "misfit": share(lasting, lasting + fading(abs(rewards), 0.005)),
            "familiarity": self.visits_here / (self.visits_here + 30),
            "reward_level": share(rewards[-1] - rewards.min(), np.ptp(rewards)),
            "news": share(errors[-1] + shock, 2 * shock),
            "youth": 1 / (1 + done),
        }


class Eventful(gym.Wrapper):
    """Mountain Car with rewards of both signs and of none, and episodes that end either way."""

    def __init__(self, scale):
        super().__init__(gym.make("grnm/MountainCar-v0", max_episode_steps=60))
        self.rng, self.scale = np.random.default_rng(0), scale

    def step(self, action):
        observation, _, _, truncated, info = self.env.step(action)
        reward = self.rng.normal(-1.5, 3) * (self.rng.random() < 0.85)
        return observation, reward * self.scale, self.rng.random() < 0.02, truncated, info


def live(modulator, scale=1.0, diary=None):
    """The signals on each step of a life, and the diary's on every third."""
    env = Eventful(scale)
    agent = grnm.Sarsa(env, 0)
    env = grnm.Neuromodulation(env, modulator, agent, t_max=T_MAX)
    observation, read, expected = env.reset(seed=0)[0], [], []
    for step in range(750):
        action, gamma = agent.act(observation), agent.gamma
        following, reward, terminated, truncated, _ = env.step(action)
        read.append(env.signals)
        if diary:
            diary.note_step(agent, gamma, observation, action, reward, following, terminated)
            expected += [diary.signals()] if step % 3 == 0 else []
        agent.learn(observation, action, reward, following, terminated, truncated)
        observation = following
        if terminated or truncated:
            observation, _ = env.reset()
            if diary:
                diary.note_end(terminated)
    return read, expected


@pytest.fixture(scope="module")
def life(random_modulator):
    return live(random_modulator(list(SIGNALS)), diary=Diary())


@pytest.mark.parametrize("name", SIGNALS)
def test_a_signal_follows_its_definition(life, name):
    read, expected = (np.array([step[name] for step in steps], float) for steps in life)
    np.testing.assert_allclose(read[::3], expected.clip(0, 1), atol=1e-6)
    steady = ("constant", "tabular", "tiled", "own_alpha", "own_epsilon", "uncountable", *COUNTED)
    flags = ("episodic", "continuing", "all_equal")
    exercised = len(set(expected.clip(0, 1))) > (0 if name in steady else 1 if name in flags else 6)
    assert exercised, "this life is too dull to test the signal"


@pytest.mark.parametrize("env_id", ["FrozenLake-v1", "Blackjack-v1"])
def test_an_envs_moves_are_counted_for_any_agent(env_id):
    reader = grnm.LinearMap(np.zeros((1, 5)), [*COUNTED, "uncountable"], ["epsilon"])
    env, counts, wrong = grnm.Neuromodulation(gym.make(env_id), reader), Counter(), 0
    here, _ = env.reset(seed=0)
    for action in np.random.default_rng(0).integers(2, size=300).tolist():
        there, _, terminated, truncated, _ = env.step(action)
        counts.update([(here, action), ("state", there)])
        expected = np.log([counts[here, action], counts["state", there]]) / np.log(3000)
        wrong += not np.allclose([env.signals[f"{k}_visits"] for k in ("move", "state")], expected)
        here = env.reset()[0] if terminated or truncated else there
    assert wrong <= (0 if env_id == "FrozenLake-v1" else 45)  # hashes of tuples may collide
    assert (env.signals["countable"], env.signals["uncountable"]) == (1, 0)
    assert env.signals["move_randomness"] > 0.8


@pytest.mark.parametrize(("rate", "countable"), [(0.1, 1), (3e-4, 0), (5.0, 0)])
def test_a_rate_that_no_table_would_have_makes_an_env_uncountable(rate, countable):
    reader = grnm.LinearMap([[0, 0]], ["countable", "move_randomness"], ["alpha"])
    env = grnm.Neuromodulation(gym.make("CliffWalking-v1"), reader, {"alpha": rate})
    env.reset(seed=0)
    for action in [0, 2] * 5:
        env.step(action)
    assert env.signals == {"countable": countable, "move_randomness": 0}


@pytest.mark.parametrize(("slippery", "low", "high"), [(False, 0, 0), (True, 0.8, 1)])
def test_chance_tells_a_slippery_table_from_a_sure_one(random_modulator, slippery, low, high):
    env = gym.make("FrozenLake-v1", is_slippery=slippery)
    agent = grnm.Sarsa(env, 0)
    env = grnm.Neuromodulation(env, random_modulator(["chance", "tabular", "tiled"]), agent)
    grnm.train(agent, env, 50, seed=0)
    assert low <= env.signals["chance"] <= high
    assert (env.signals["tabular"], env.signals["tiled"]) == (1, 0)


@pytest.mark.parametrize("scale", [2.0**-30, 2.0**30])  # powers of 2 round alike, so ties do too
def test_all_but_the_papers_signals_ignore_the_scale_of_rewards(random_modulator, scale):
    modulator = random_modulator([name for name in SIGNALS if name not in PAPER_SIGNALS])
    assert live(modulator, scale)[0] == live(modulator)[0]


def test_the_papers_signals_do_not(random_modulator):
    modulator = random_modulator("paper")
    assert live(modulator, 4.0)[0] != live(modulator)[0]


def test_a_signal_does_not_depend_on_which_others_are_read():
    def read(signals):
        return live(grnm.LinearMap(np.zeros((1, len(signals))), signals, ["alpha"]))[0][-1]

    together = read(list(SIGNALS)[::-1])
    assert together == {name: read([name])[name] for name in SIGNALS}
