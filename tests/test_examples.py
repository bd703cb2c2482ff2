"""Every script in examples/ runs, and prints and saves what it says it does."""

import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import grnm_gym as grnm

SCRIPTS = sorted((Path(__file__).parents[1] / "examples").glob("*.py"))


# Each check has its script's name, and gets the numbers on each printed line.
def ask_tell(lines, folder):
    *generations, (unseen,) = lines
    assert [number for number, _, _ in generations] == [1, 2, 3, 4, 5]
    assert all(-150 <= worst < best < -14 for _, best, worst in generations)
    assert -150 < unseen < -14  # the step cap, and the shortest path
    assert grnm.load(folder / "maze.json").signals == ("constant", "experience", "surprise")


def custom_env(lines, folder):
    (x, _, *frame), batch, (plain,), (evolved,) = lines
    assert (x, frame, batch) == (pytest.approx(0.04), [400, 480, 3], [256, 2])
    assert -100 < plain < -25 and plain - 10 < evolved < -25  # a crossing takes 25 steps


def custom_signal(lines, folder):
    (evolved,), (plain,), (constant, experience, blocked) = lines
    assert -400 < evolved < -14 and -200 < plain < -120
    assert constant == 1 and 0 < experience < 1 and blocked == 0  # the last step reached the goal
    assert "blocked" in grnm.load(folder / "blocked.json").signals


def ppo_with_callback(lines, folder):
    steps, rates, rollouts, gammas = np.transpose(lines[1:-1])
    assert len(steps) > 2 and rates[-1] < rates[0]  # SB3 alone would have made one update
    assert (rollouts % 64 == 0).all() and (gammas > 0.9).all() and 8 < lines[-1][0] <= 500


def ppo_in_your_own_loop(lines, folder):
    assert 40 < lines[0][0] <= 500  # random actions score 22


def sarsa_on_acrobot(lines, folder):
    (plain,), (modulated,), parameters, (greedy,) = lines
    assert plain < modulated < 0 and greedy < 0
    assert len(parameters) == 8 and all(0 <= value <= 1 for value in parameters)


def spiking_agent(lines, folder):
    strengths, entropies, incomes = np.transpose(lines)
    assert list(strengths) == [0, 3, 30]
    assert (entropies > 1).all() and (incomes > 1).all()
    assert np.asarray(Image.open(folder / "spikes.png")).std() > 0


def your_q_learner(lines, folder):
    plain, modulated = np.mean(lines, axis=1)
    assert plain + 15 < modulated < -13


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.name)
def test_example_runs_and_finds_what_it_says(script, run_python, tmp_path):
    number = r"-?\b(?:\d+\.?\d*(?:e[-+]\d+)?|nan\b|inf\b)"
    lines = [list(map(float, re.findall(number, line))) for line in run_python(script).splitlines()]
    assert all(np.isfinite(line).all() for line in lines)
    globals()[script.stem](lines, tmp_path)
