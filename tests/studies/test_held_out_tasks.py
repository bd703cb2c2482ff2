"""The held-out tasks against known answers. No modulator may run on them here."""

import numpy as np
import pytest

from grnm_gym.envs.tabular import best_return
from grnm_gym.studies.general.problems import held_out_operations as operations
from grnm_gym.studies.general.problems import held_out_puzzles as puzzles
from grnm_gym.studies.general.problems.held_out import HELD_OUT

TASKS = {task.name: task for task in HELD_OUT}


def best_from(table, state, steps):
    starts = np.eye(len(table.states))[table.states.index(state)]
    return best_return(table.outcomes, starts, steps, table.allowed)


def test_the_puzzles_have_their_known_sizes_and_solutions():
    assert len(puzzles.hanoi().states) == 3**4 - 1 and TASKS["Hanoi"].best == 1 - 2**4
    table = puzzles.sliding_puzzle()
    assert len(table.states) == 359  # half of 6!, less the solved one
    within_20, within_21 = (best_return(table.outcomes, table.starts, n) for n in (20, 21))
    assert within_20 < 0.999 < within_21  # its hardest position takes 21 moves


def test_nim_is_won_for_certain_just_where_bouton_says():
    table = puzzles.nim()
    for a, b, c in table.states[:40]:
        assert (best_from(table, (a, b, c), 6) > 0.9999) == (a ^ b ^ c != 0)


def test_random_play_finds_deep_seas_treasure_once_in_1024():
    outcomes = puzzles.deep_sea().outcomes
    evenly = outcomes.reshape(len(outcomes), 1, 2, 4) * [0.5, 1, 1, 1]
    assert best_return(evenly, puzzles.deep_sea().starts, 10) == pytest.approx(2**-10 - 0.005)


def test_a_full_pair_of_lots_earns_nearly_all_of_the_demand():
    assert best_from(operations.car_rental(), (10, 10), 1) == pytest.approx(10 * (3 + 4), abs=0.1)


@pytest.mark.parametrize("name", ["car rental", "Pig", "battery", "epidemic"])
def test_a_task_on_tiles_shows_each_state_as_its_pair(name):
    env, table = TASKS[name].make(), TASKS[name].env_args["build"]()
    observation, _ = env.reset(seed=0)
    for _ in range(3):
        assert tuple(observation) == table.states[int(env.unwrapped.state["at"])]
        observation, *_ = env.step(0)
