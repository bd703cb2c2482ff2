"""From the same weights, SB3 is made to draw what we drew. It must then end with our weights.

SB3 steps its own envs, so its normalising, time-outs, advantages and buffers all take part.
"""

import inspect

import gymnasium as gym
import numpy as np
import pytest
import stable_baselines3
import torch

import grnm_gym as grnm
from grnm_gym.agents.neural import layout
from grnm_gym.wrappers import update_signals
from grnm_gym.wrappers.sb3 import NeuromodulationCallback

SEED = 5
CART, LAKE, PENDULUM = "CartPole-v1", "FrozenLake-v1", "Pendulum-v1"


def make(name):
    if name != "three torques":
        return gym.make(name, max_episode_steps=14)
    space = gym.spaces.Box(-1, 1, (3,))
    return gym.wrappers.TransformAction(make(PENDULUM), lambda a: a[:1] + a[1:2] - a[2:], space)


def draws(stream):
    """SplitMix64's numbers in [0, 1), from a state of the learner's stream."""
    while True:
        bits = stream = (stream + 0x9E3779B97F4A7C15) % 2**64
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
            bits = (bits ^ bits >> shift) * factor % 2**64
        yield ((bits ^ bits >> 31) >> 11) / 2**53


def shuffles(stream, steps, envs):
    """Our order of a rollout for each epoch, as indices into SB3's, which has env after env."""
    numbers = draws(stream)
    while True:
        order = np.zeros(steps * envs, int)
        for index in range(len(order)):
            place = int(next(numbers) * (index + 1))
            order[index], order[place] = order[place], index
        yield order % envs * steps + order // envs


def assert_same(agent, model, before):
    theirs, moved = model.policy.state_dict(), 0
    for name, ours in agent.weights.items():
        np.testing.assert_allclose(ours, theirs[name], rtol=0, atol=2e-6, err_msg=name)
        moved = max(moved, np.abs(ours - before[name]).max())
    assert moved > 1e-3
    # Adam's step ignores the gradient's scale, and its moments do not.
    squares = agent._layout.views(agent._memory, layout.SQUARE)
    for name, parameter in model.policy.named_parameters():
        if name in squares:
            state = model.policy.optimizer.state[parameter]
            expected = state.get("exp_avg_sq", state.get("square_avg")).sqrt().numpy()
            tolerance = 1e-4 * expected.max() + 1e-12
            np.testing.assert_allclose(squares[name] ** 0.5, expected, atol=tolerance, err_msg=name)


RELU = {"net_arch": {"pi": [70], "vf": [20, 130, 9]}, "activation_fn": torch.nn.ReLU}
PLAIN = {"net_arch": [], "ortho_init": False, "log_std_init": -0.5}
SHORT = {"n_steps": 64, "batch_size": 32, "n_epochs": 3}
CLIPPED = {"learning_rate": 2e-3, "clip_range": 0.02, "clip_range_vf": 0.05, "ent_coef": 0.05}
FALLING = {
    "learning_rate": lambda left: 1e-3 * (left + 0.1),
    "clip_range": lambda left: left + 0.01,
}


@pytest.mark.filterwarnings("ignore:You have specified a mini-batch size")
@pytest.mark.parametrize(
    ("cls", "name", "settings"),
    [
        (grnm.PPO, CART, SHORT),
        (grnm.PPO, PENDULUM, SHORT),
        (grnm.PPO, CART, SHORT | CLIPPED | {"n_envs": 3, "batch_size": 150, "normalize": True}),
        (grnm.PPO, "three torques", SHORT | CLIPPED | {"n_envs": 2, "normalize": {"clip_obs": 1}}),
        (grnm.PPO, "three torques", SHORT | {"policy_kwargs": RELU, "max_grad_norm": 1e4}),
        (grnm.PPO, PENDULUM, SHORT | FALLING | {"policy_kwargs": PLAIN, "batch_size": 21}),
        (grnm.PPO, LAKE, SHORT | {"normalize_advantage": False, "gamma": 0.8, "gae_lambda": 0.5}),
        (grnm.PPO, CART, SHORT | {"learning_rate": 2e-3, "target_kl": 1e-4, "vf_coef": 0.1}),
        (grnm.A2C, CART, {"n_steps": 40}),
        (grnm.A2C, PENDULUM, {"n_steps": 20}),
        (grnm.A2C, CART, {"n_steps": 9, "n_envs": 70, "use_rms_prop": False, "ent_coef": 0.1}),
        (grnm.A2C, "three torques", {"n_steps": 9, "normalize_advantage": True, "normalize": True}),
    ],
)
def test_two_updates_of_an_actor_critic(cls, name, settings, monkeypatch):
    agent = cls(make(name), 1, **settings)
    model, before = agent.to_sb3(make(name)), agent.weights
    actions, streams, ends = [], [], np.zeros(2)

    def note(agent):
        rollout = agent.rollout
        actions.extend(rollout.actions.copy())
        streams.append(agent._learner["stream"].item())
        ends[:] += rollout.terminated.sum(), (rollout.truncated & ~rollout.terminated).sum()

    steps = 2 * agent.n_steps * agent.n_envs
    agent.live(steps=steps, seed=SEED, before_update=note)
    assert ends[1] and (ends[0] or name not in (CART, LAKE))

    def forward(observations):
        chosen = torch.tensor(actions.pop(0))
        chosen = chosen.long().flatten() if name in (CART, LAKE) else chosen
        return chosen, *model.policy.evaluate_actions(observations, chosen)[:2]

    def train(train=model.train):
        orders = shuffles(streams.pop(0), agent.n_steps, agent.n_envs)
        monkeypatch.setattr(np.random, "permutation", lambda _: next(orders))
        train()

    model.policy.forward, model.train = forward, train
    model.env.seed(SEED)
    model.learn(steps)
    assert_same(agent, model, before)
    logged = model.logger.name_to_value
    if "target_kl" in settings:
        assert agent._learner["descents"] < 12
    elif agent.n_steps * agent.n_envs % settings.get("batch_size", 1) == 0:
        assert agent.last_update["entropy"] == pytest.approx(
            -logged["train/entropy_loss"], rel=0.02
        )
        if cls is grnm.PPO:
            kl = logged["train/approx_kl"]
            assert agent.last_update["approx_kl"] == pytest.approx(kl, rel=1e-2, abs=1e-7)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        (CART, {}),
        (CART, {"n_envs": 3, "tau": 0.3, "batch_size": 70, "buffer_size": 50, "normalize": True}),
        (CART, {"gradient_steps": -1, "train_freq": (2, "step"), "max_grad_norm": 0.1}),
        (LAKE, {"policy_kwargs": {"net_arch": [100], "activation_fn": "tanh"}, "gamma": 0.5}),
    ],
)
def test_dqns_first_updates(name, settings):
    early = {"learning_starts": 60, "target_update_interval": 15, "exploration_fraction": 1.5}
    agent = grnm.DQN(make(name), 1, **early | settings)
    model, before = agent.to_sb3(make(name)), agent.weights
    envs, actions, streams, rates = agent.n_envs, [], [], []

    def note(agent):
        actions.extend(agent.replay(agent.train_freq * envs).actions.reshape(-1, envs))
        if agent.num_timesteps > agent.learning_starts:
            streams.append(agent._learner["stream"].item())
            rates.append(agent.exploration_rate)

    agent.live(
        steps=84 if "gradient_steps" in settings else 120 * envs, seed=SEED, before_update=note
    )
    replay = agent.replay(1000)
    assert replay.terminated.any() and (replay.truncated & ~replay.terminated).any()

    def train(train=model.train, buffer=model.replay_buffer, **arguments):
        numbers = draws(streams.pop(0))
        assert model.exploration_rate == pytest.approx(rates.pop(0))

        def sample(count, env):
            rows = np.array([int(next(numbers) * buffer.size() * envs) for _ in range(count)])
            with pytest.MonkeyPatch.context() as patch:
                patch.setattr(np.random, "randint", lambda *_, **__: rows % envs)
                return buffer._get_samples(rows // envs, env)

        buffer.sample = sample
        train(**arguments)

    model._sample_action, model.train = lambda *_: (actions.pop(0),) * 2, train
    model.env.seed(SEED)
    model.learn(agent.num_timesteps)
    assert not streams
    assert_same(agent, model, before)


@pytest.mark.parametrize("cls", [grnm.PPO, grnm.A2C, grnm.DQN])
def test_defaults_and_first_weights_are_sb3s(cls):
    other = getattr(stable_baselines3, cls.__name__)
    ours, theirs = (inspect.signature(each).parameters for each in (cls, other))
    for name in ours.keys() - {"n_envs", "normalize", "others"}:
        assert ours[name].default == theirs[name].default, name
    for name in theirs.keys() - ours.keys() - {"_init_setup_model"}:
        with pytest.raises(ValueError, match=f"'{name}' is SB3's alone"):
            cls(CART, **{name: 1})
    state = other("MlpPolicy", "Taxi-v4", seed=0).policy.state_dict()
    expected = {name: tensor.numpy() for name, tensor in state.items()}
    for name, weights in cls("Taxi-v4", 0).weights.items():
        assert weights.shape == expected[name].shape
        if weights.size >= 64:
            assert weights.std() == pytest.approx(expected[name].std(), rel=0.3), name
        if weights.ndim == 2 and cls is not grnm.DQN:
            sizes = [np.linalg.svd(each, compute_uv=False) for each in (weights, expected[name])]
            np.testing.assert_allclose(*sizes, rtol=1e-4)


@pytest.mark.parametrize(
    ("cls", "name"), [(grnm.PPO, PENDULUM), (grnm.A2C, CART), (grnm.DQN, CART)]
)
def test_a_trained_learner_carries_over(cls, name, tmp_path):
    agent = cls(make(name), 0, normalize=True, n_envs=2, gamma=0.9)
    grnm.train(agent, make(name), steps=600, seed=0)
    model = agent.to_sb3()
    agent.observation_space.seed(0)
    seen = np.array([agent.observation_space.sample() for _ in range(100)])
    scaled = model.get_vec_normalize_env().normalize_obs(seen)
    theirs = model.predict(scaled, deterministic=True)[0]
    np.testing.assert_allclose(agent.predict(seen, deterministic=True)[0], theirs, atol=1e-5)
    critic = model.q_net if cls is grnm.DQN else model.policy.predict_values
    values = critic(torch.tensor(scaled)).detach().squeeze(1)
    np.testing.assert_allclose(agent.values(seen), values, atol=1e-5)
    assert (model.gamma, model.n_envs, model.num_timesteps) == (0.9, 2, 600)
    steps = {state["step"].item() for state in model.policy.optimizer.state.values()}
    assert steps == {agent._learner["descents"].item()}
    if cls is not grnm.PPO:
        model.learn(120, reset_num_timesteps=False).save(tmp_path / "model")
        type(model).load(tmp_path / "model")


RATE = grnm.Output("learning_rate", 0.2, 5, "log", relative=True)
LAMBDA = grnm.Output("gae_lambda", 0.5, 4, "complement", relative=True)
GAMMA = grnm.Output("gamma", 0.5, 2, "complement", relative=True)
CLIP, ENTROPY = grnm.Output("clip_range", 0.05, 0.3), grnm.Output("ent_coef", 0, 0.1)
EXPLORATION = grnm.Output("exploration_rate", 0.3, 1.5, relative=True)
READ = ("constant", "experience", "lateness", "reward_sign", *update_signals.SIGNALS)
EARLY = {"learning_starts": 20, "target_update_interval": 15, "exploration_fraction": 0.5}


@pytest.mark.parametrize(
    ("cls", "name", "steps", "outputs", "settings"),
    [
        (grnm.PPO, PENDULUM, 640, [RATE, LAMBDA, CLIP], SHORT | FALLING | {"normalize": True}),
        (grnm.PPO, CART, 768, [RATE, ENTROPY], SHORT | {"n_envs": 2, "target_kl": 1e-4}),
        (grnm.A2C, LAKE, 250, [RATE, ENTROPY], {}),
        (grnm.DQN, CART, 400, [RATE, GAMMA, EXPLORATION], EARLY | {"n_envs": 2, "normalize": True}),
    ],
)
def test_a_saved_modulator_drives_both_alike(cls, name, steps, outputs, settings, tmp_path):
    # Small weights give the network a memory, so that every one of its steps counts.
    weights = np.random.default_rng(0).uniform(0, 0.01, (1 + len(outputs), len(READ)))
    path, names = tmp_path / "mine.json", [output.name for output in outputs]
    grnm.Modulator(weights=weights, signals=READ, outputs=outputs).save(path)
    rows = driven_alike(cls, name, steps, settings, path, names)
    for key in rows[0].keys() & {*names, "sensitivity", "budget_used", "lateness"}:
        assert np.ptp([row[key] for row in rows]) > 0


@pytest.mark.parametrize(
    ("cls", "name", "steps", "settings"),
    [
        (grnm.PPO, PENDULUM, 1664, {"n_epochs": 2, "normalize": True}),
        (grnm.PPO, CART, 1664, {"n_epochs": 2, "n_envs": 2}),
        (grnm.A2C, CART, 200, {}),
        (grnm.DQN, CART, 750, {"train_freq": 250, "exploration_initial_eps": 0.05}),
    ],
)
def test_the_default_drives_both_alike(cls, name, steps, settings):
    rows = driven_alike(cls, name, steps, settings, "sb3", None)
    assert len({row["learning_rate"] for row in rows}) > 2


def driven_alike(cls, name, steps, settings, path, names):
    """Check that SB3, given our actions and batches, gets our signals, settings and weights."""
    agent = cls(make(name), 1, **settings)
    model, before, envs = agent.to_sb3(make(name)), agent.weights, agent.n_envs
    modulation = grnm.NeuralModulation(agent, path, outputs=names)
    actions, streams, ours, theirs = [], [], [], []

    def note(agent):
        if cls is grnm.DQN:
            actions.extend(agent.replay(agent.train_freq * envs).actions.reshape(-1, envs))
            if agent.num_timesteps <= agent.learning_starts:
                return
        else:
            actions.extend(agent.rollout.actions.copy())
        streams.append(agent._learner["stream"].item())
        ours.append(modulation.signals | modulation.modulation)

    modulation.live(steps=steps, seed=SEED, before_update=note)
    callback, numbers = NeuromodulationCallback(path, outputs=names), None
    patch, probed = pytest.MonkeyPatch(), np.random.default_rng(SEED)

    def forward(observations):
        chosen = torch.tensor(actions.pop(0))
        chosen = chosen if name == PENDULUM else chosen.long().flatten()
        return chosen, *model.policy.evaluate_actions(observations, chosen)[:2]

    def sample(count, env):
        stored = model.replay_buffer.size() * envs
        if count == update_signals.PROBES:
            rows = probed.integers(stored, size=count)
        else:
            rows = np.array([int(next(numbers) * stored) for _ in range(count)])
        patch.setattr(np.random, "randint", lambda *_, **__: rows % envs)
        return model.replay_buffer._get_samples(rows // envs, env)

    def train(train=model.train, **arguments):
        nonlocal numbers
        theirs.append(callback._life.driver.signals | callback.modulation)
        stream = streams.pop(0)
        if cls is grnm.DQN:
            numbers = draws(stream)
        else:
            numbers = shuffles(stream, model.rollout_buffer.buffer_size, envs)
        patch.setattr(np.random, "permutation", lambda _: next(numbers))
        train(**arguments)

    if cls is grnm.DQN:
        model._sample_action, model.replay_buffer.sample = lambda *_: (actions.pop(0),) * 2, sample
    else:
        model.policy.forward = forward
    model.train = train
    model.env.seed(SEED)
    try:
        model.learn(steps, callback=callback)
    finally:
        patch.undo()
    for key in ours[0]:
        mine, other = ([row[key] for row in rows] for rows in (ours, theirs))
        np.testing.assert_allclose(mine, other, rtol=1e-3, atol=1e-6, err_msg=key)
    assert_same(agent, model, before)
    assert agent.gamma == 0.99
    return ours
