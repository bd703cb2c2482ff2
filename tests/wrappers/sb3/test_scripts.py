"""What real scripts do: split `learn`, save and resume, and run other callbacks."""

import pytest
from stable_baselines3.common.callbacks import CallbackList, CheckpointCallback, ConvertCallback
from stable_baselines3.common.utils import FloatSchedule

from grnm_gym import Decay, Fixed, LinearMap, Output
from grnm_gym.wrappers.sb3 import NeuromodulationCallback
from grnm_gym.wrappers.sb3.knobs import LEDGER, knobs_of

ALGORITHMS = ["PPO", "A2C", "DQN", "SAC", "TD3"]
MODELS = [*[(algorithm, {}) for algorithm in ALGORITHMS], ("SAC", {"ent_coef": 0.125})]


def times(factor, *names):
    return [Output(name, factor, factor, relative=True) for name in names]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_short_calls_equal_one_long_call(build, weights, algorithm):
    rule = LinearMap(
        [[-2, 1, 1, 1]] * 2,
        ["sensitivity", "budget_used", "surprise", "experience"],
        [Output("learning_rate", 0.1, 10, relative=True), Output("gamma", 0.5, 1)],
    )
    settings = {"A2C": {"n_steps": 2}, "DQN": {"exploration_initial_eps": 0.05}}.get(algorithm, {})
    whole = build(algorithm, **settings).learn(96, callback := NeuromodulationCallback(rule))
    split, rows = build(algorithm, **settings), []
    for _ in range(6):
        part = NeuromodulationCallback(rule, total_timesteps=96)
        split.learn(16, part, reset_num_timesteps=False)
        rows += part.history
    assert rows == callback.history != []
    assert weights(split) == weights(whole)


@pytest.mark.parametrize("reset", [False, True])
def test_windows_and_the_budget_span_calls(build, reset):
    model, callback = build("A2C", learning_rate=1e-6), NeuromodulationCallback("sb3-v0")
    for _ in range(8):
        model.learn(30, callback, reset_num_timesteps=reset)
    assert [row["warm_up"] for row in callback.history] == [1, 1 / 2, 1 / 3]
    assert [row["budget_used"] for row in callback.history] == [0, 80 / 90, 160 / 180]


def test_dqn_explores_as_told_from_a_calls_first_step(build):
    model, seen = build("DQN"), []
    watch = ConvertCallback(lambda *_: seen.append(model.exploration_rate) or True)
    for _ in range(3):
        model.learn(2, [NeuromodulationCallback(Fixed(epsilon=0.625)), watch])
    assert seen[1:] == [0.625] * 5


@pytest.mark.parametrize("envs", [1, 2])
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_checkpoint_holds_the_modulators_state(build, tmp_path, algorithm, envs):
    rule = LinearMap([[1, 1, 1]], ["warm_up", "sensitivity", "experience"], ["gamma"])
    seen, first, second = {}, NeuromodulationCallback(rule), NeuromodulationCallback(rule)

    def watch(callback):
        def note(*_):
            seen[callback, callback.num_timesteps] = callback._life.driver.signals
            return True

        return ConvertCallback(note)

    model = build(algorithm)
    model.learn(112, [first, watch(first), CheckpointCallback(97, tmp_path)])
    loaded = model.load(tmp_path / "rl_model_97_steps.zip", build(algorithm, envs).env)
    loaded.learn(96 * envs, [second, watch(second)], reset_num_timesteps=False)
    before, after = seen[first, 97], seen[second, 97 + envs]
    assert after["warm_up"] == before["warm_up"] < 1
    assert after["sensitivity"] == before["sensitivity"]
    assert after["experience"] >= before["experience"] > 0
    assert second.history


def test_a_decay_goes_on_after_a_save_and_another_modulator_starts_afresh(build, tmp_path):
    def gamma_after(model, steps, half_life):
        decay = Decay(Fixed(gamma=1), Fixed(gamma=0), half_life)
        model.learn(steps, callback := NeuromodulationCallback(decay))
        return callback.modulation["gamma"]

    model = build("A2C")
    reached = gamma_after(model, 60, 2)
    model.save(tmp_path / "model")
    loaded = model.load(tmp_path / "model", model.env)
    assert reached < 0.5
    # The reset that `learn` begins with ends the episode that was running.
    assert gamma_after(loaded, 5, 2) == pytest.approx(reached * 0.5 ** (1 / 2))
    assert gamma_after(loaded, 5, 3) == 1


@pytest.mark.parametrize("given", [{}, {"gamma": 0.5, "learning_rate": 0.25}])
def test_a_checkpoint_holds_the_models_own_values_unless_load_gives_others(build, tmp_path, given):
    driving = NeuromodulationCallback(Fixed(gamma=0.5, alpha=0.25))
    model = build("A2C").learn(10, [driving, CheckpointCallback(10, tmp_path)])
    loaded = model.load(tmp_path / "rl_model_10_steps.zip", model.env, **given)
    own = (given.get("gamma", 0.99), given.get("learning_rate", 7e-4))
    assert (loaded.gamma, loaded.lr_schedule(1)) == own
    loaded.learn(5, driving)
    assert (loaded.gamma, loaded.lr_schedule(1)) == own


def test_a_ledger_with_one_entry_for_both_copies_is_honoured(build):
    """As in a checkpoint of 0.2.0."""
    model = build("A2C", gamma=0.5)
    setattr(model, LEDGER, {"gamma": [0.99, 0.5]})
    model.learn(5, NeuromodulationCallback("sb3-v0"))
    assert model.gamma == model.rollout_buffer.gamma == 0.99


class Annealing(ConvertCallback):
    """Reads every setting and lowers it, at each event."""

    def __init__(self):
        super().__init__(None)

    def _on_step(self):
        for places in knobs_of(self.model).values():
            for owner, attribute in places:
                now = getattr(owner, attribute)
                lower = FloatSchedule(0.999 * now(0.5)) if callable(now) else 0.999 * now
                setattr(owner, attribute, lower)
        return True

    _on_training_start = _on_rollout_start = _on_rollout_end = _on_step


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(("algorithm", "settings"), MODELS)
def test_another_callbacks_changes_are_the_models_own(
    build, weights, modulator, algorithm, settings, order
):
    def own(model):
        found = [getattr(*place) for places in knobs_of(model).values() for place in places]
        return [each(0.5) if callable(each) else float(each) for each in found]

    plain = build(algorithm, **settings).learn(32, Annealing())
    names = list(knobs_of(plain))
    for factor in (1, 0.5):
        callback = NeuromodulationCallback(modulator(*times(factor, *names)))
        model = build(algorithm, **settings).learn(32, [callback, Annealing()][::order])
        assert own(model) == own(plain)
        assert (weights(model) == weights(plain)) == (factor == 1)
        assert callback.modulation["gamma"] == pytest.approx(factor * plain.gamma, rel=0.01)


def test_a_rate_lowered_between_calls_is_not_mistaken_for_a_sluggish_model(build):
    def sensitivity(later_rate):
        model = build("A2C", learning_rate=1e-3, n_steps=1).learn(
            16, NeuromodulationCallback("sb3-v0")
        )
        model.lr_schedule = FloatSchedule(later_rate)
        model.learn(160, callback := NeuromodulationCallback("sb3-v0"))
        return callback.history[-1]["sensitivity"]

    assert sensitivity(1e-6) > sensitivity(1e-3) - 0.1  # half a decade


def test_two_callbacks_may_share_a_model_but_not_a_setting(build, weights):
    both = CallbackList([NeuromodulationCallback(f) for f in (Fixed(gamma=0.5), Fixed(alpha=0.01))])
    expected = weights(build("A2C", gamma=0.5, learning_rate=0.01).learn(10).learn(10))
    assert weights(build("A2C").learn(10, both).learn(10, both)) == expected
    with pytest.raises(ValueError, match="two callbacks drive gamma"):
        build("A2C").learn(5, [both, NeuromodulationCallback(Fixed(gamma=0.6))])


@pytest.mark.parametrize("name", ["learning_rate", "clip_range"])
def test_a_schedule_that_overshoots_is_not_multiplied_further(build, modulator, name):
    callback = NeuromodulationCallback(modulator(*times(30, name)))
    build("PPO", **{name: lambda left: 1e-3 * left}).learn(20, callback)
    assert callback.modulation[name] == pytest.approx(1e-3 * (1 - 32 / 20))


def test_target_kl_does_not_starve_ppo(build):
    def gradient_steps(callback):
        shape = {"n_steps": 32, "batch_size": 16, "n_epochs": 4, "target_kl": 1e-4}
        model, steps = build("PPO", 2, learning_rate=1e-3, **shape), []
        model.policy.optimizer.register_step_post_hook(lambda *_: steps.append(1))
        model.learn(640, callback)
        return len(steps)

    assert gradient_steps(NeuromodulationCallback("sb3-v0")) > 0.4 * gradient_steps(None)
