import gymnasium as gym
import numpy as np
import pytest

import grnm_gym as grnm
from grnm_gym.envs.families.graphs import ENDS, NEXT, REWARD
from grnm_gym.envs.families.grids import CHANGES, RandomGrid
from grnm_gym.envs.families.tables import GeneratedTable
from grnm_gym.studies.general.problems.validation import toy_text
from grnm_gym.studies.general.tasks import FAMILIES, TABLES, TILES, Niche

STEADY = [name for name, family in FAMILIES.items() if issubclass(family, GeneratedTable)]


def rollout(env, steps=300):
    actions = np.random.default_rng(0).integers(env.action_space.n, size=steps)
    seen = [env.reset(seed=1)[0]]
    for action in actions:
        observation, reward, terminated, _, _ = env.step(action)
        assert observation in env.observation_space
        seen += [observation, reward, *([env.reset()[0]] if terminated else [])]
    return np.hstack(seen)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_seed_decides_the_task_and_observations_stay_in_their_space(family):
    make = FAMILIES[family]
    lives = [
        rollout(make(seed, changes=seed % 2 == 0 and family not in STEADY)) for seed in range(8)
    ]
    assert len({life.tobytes() for life in lives}) == len(lives)
    np.testing.assert_array_equal(lives[3], rollout(make(3)))


@pytest.mark.parametrize("family", STEADY)
def test_no_policy_beats_a_tables_best_score_and_random_play_falls_short_of_it(family):
    gaps = []
    for seed in range(1, 9):
        env = FAMILIES[family](seed)
        protocol, random, returns = env.protocol, np.random.default_rng(0), []
        if protocol.max_steps > 1000:
            continue
        for episode in range(max(12, 4000 // protocol.max_steps)):
            env.reset(seed=episode)
            returns.append(0.0)
            for action in random.integers(env.action_space.n, size=protocol.max_steps).tolist():
                _, reward, terminated, _, _ = env.step(action)
                returns[-1] += reward
                if terminated:
                    break
        error = np.std(returns) / np.sqrt(len(returns)) + 1e-9
        gaps.append((protocol.best - np.mean(returns)) / error)
    assert min(gaps) > -5 and np.median(gaps) > 3
    with pytest.raises(ValueError, match="does not change"):
        grnm.generated_task(family, 0, changes=True)


@pytest.mark.parametrize("family", [name for name in FAMILIES if name not in STEADY])
def test_a_change_comes_two_fifths_through_the_life(family):
    env = FAMILIES[family](5, changes=True)
    changed = []
    for _ in range(env.protocol.episodes):
        env.reset()
        changed.append(env.state["changed"])
    before = env.protocol.episodes * 2 // 5
    assert changed == [0] * before + [1] * (len(changed) - before)


def steps_to_best_end(env, phase, start):
    """A plain breadth-first search of the table, to the ending that pays most."""
    table = env.world.reshape(-1, env.state["states"], env.state["moves"], 4)[phase, :, :4]
    goal = (table[..., ENDS] == 1) & (
        table[..., REWARD] == table[table[..., ENDS] == 1, REWARD].max()
    )
    reached = {start}
    for steps in range(1, len(table)):
        if goal[list(reached)].any():
            return steps
        reached |= {int(move[NEXT]) for at in reached for move in table[at] if not move[ENDS]}
    return None


@pytest.mark.parametrize("change", CHANGES)
def test_a_changing_grid_can_be_solved_before_and_after(change):
    for seed in range(15):
        env = RandomGrid(seed, change)
        start, _ = env.reset(seed=0)
        before, after = (steps_to_best_end(env, phase, start) for phase in (0, 1))
        assert before and after
        if change != "goal moves":
            expected = {"blocked": 1, "shortcut": -1, "controls turn": 0}[change]
            assert np.sign(after - before) == expected


def test_purposes_share_no_task():
    purposes = ("evolve", "validate", "evaluate")
    assert len({Niche().task(0, index, p).name for index in range(30) for p in purposes}) == 90


@pytest.mark.parametrize("families", [TABLES, TILES])
def test_a_niche_holds_the_tasks_whose_rewards_it_names(families):
    for costly in (True, False):
        envs = [Niche(families, costly).task(0, n, "validate").make().unwrapped for n in range(30)]
        sure = [env for env in envs if env.costly is not None]
        assert len(sure) > 8
        agree = []
        for env in sure:
            env.reset(seed=0)
            costs = 0
            for action in np.random.default_rng(0).integers(env.action_space.n, size=300):
                _, reward, terminated, _, _ = env.step(action)
                costs += reward < 0
                if terminated:
                    env.reset()
            agree.append(costs > 150 if costly else costs < 210)  # its gate is partly open
        assert np.mean(agree) > 0.75  # one random walk may stray


def test_bad_requests_for_a_task_are_named():
    with pytest.raises(ValueError, match="did you mean 'grid'"):
        grnm.generated_task("gird", 0)
    with pytest.raises(ValueError, match="unknown change"):
        grnm.generated_task("grid", 0, "floods")
    with pytest.raises(TypeError, match="True or False"):
        grnm.generated_task("car", 0, "blocked")


@pytest.mark.parametrize("name", ["CliffWalking", "Taxi", "FrozenLake"])
def test_a_toy_text_copy_has_the_odds_of_gymnasiums_table(name):
    copy = toy_text(name)
    original = gym.make(max(key for key in gym.registry if key.startswith(f"{name}-v"))).unwrapped
    starts = {copy.reset(seed=seed)[0] for seed in range(300)}
    possible = set(np.flatnonzero(original.initial_state_distrib))
    assert starts <= possible and len(starts) > len(possible) / 2
    for state in range(0, original.observation_space.n, 7):
        for action, outcomes in original.P[state].items():
            drawn = []
            for _ in range(1 if len(outcomes) == 1 else 600):
                copy.state["at"] = state
                drawn.append(copy.step(action)[:3])
            for outcome in {each[1:] for each in outcomes}:
                chance = sum(each[0] for each in outcomes if each[1:] == outcome)
                assert drawn.count(outcome) / len(drawn) == pytest.approx(chance, abs=0.1)
