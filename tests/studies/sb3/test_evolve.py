import shutil
import warnings
from pathlib import Path

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import grnm_gym as grnm
from grnm_gym.cli import main
from grnm_gym.grn.driver import Driver
from grnm_gym.studies.sb3 import evolve as study
from grnm_gym.studies.sb3 import recipe, tasks


def test_a_gain_on_a_log_scaled_signal_is_a_power_law():
    network, rollouts = Driver(recipe.assemble({})), []
    for name in network.supplied:
        network.supply(name, name == "clipped" or 0.5 * (name not in ("unclipped", "replayed")))
    for steps_taken in (0.45, 0.7):  # a decade apart
        network.supply("steps_taken", steps_taken)
        rollouts.append(network.step(0.0, False, False)[1])
    assert rollouts[1] / rollouts[0] == pytest.approx(10**0.5, rel=0.05)


@pytest.mark.parametrize("kind", range(len(tasks.KINDS) - 1))
def test_each_body_can_be_learned_and_passes_gymnasiums_check(kind):
    gains = []
    for seed in range(3):
        task = tasks.problem("DQN", seed, kind)._replace(algorithm="PPO", settings={})
        course = study.live(task.learner(), "sb3", 12_000, seed, task.max_steps)
        gains.append(course.curve[-3:].mean() - course.first.mean())
    assert max(gains) > 0
    with warnings.catch_warnings(action="ignore"):  # of infinite bounds
        check_env(task.learner().env, skip_render_check=True)


def test_a_late_collapse_loses_to_slow_learning():
    first = np.zeros(3)
    collapsed = study.Course(np.array([1.0] * 9 + [0.0]), 0.0, first)
    assert collapsed.score < study.Course(np.linspace(0, 0.7, 10), 0.7, first).score


def test_a_run_of_the_stand_ins_is_refused_and_left_whole(tmp_path, capsys):
    out = shutil.copytree(Path(__file__).parents[2] / "samples/runs-v1/sb3", tmp_path / "run")
    before = {file: file.read_bytes() for file in out.iterdir()}
    assert main(["sb3-evolve", "--out", str(out), "--resume"]) == 1
    assert "0.2.0 scored that run" in capsys.readouterr().err
    assert before == {file: file.read_bytes() for file in before}
    assert grnm.load(out / "best.json").driven == ("learning_rate",)


def test_a_resumed_evolution_equals_an_unbroken_one(tmp_path, monkeypatch):
    def short(algorithm, seed, kind):
        return tasks.problem(algorithm, seed, kind)._replace(steps=1500, discrete=True)

    monkeypatch.setattr(study, "problem", short)

    def evolve(folder, generations, *flags):
        sizes = ["--population", "8", "--generations", str(generations)]
        assert main(["sb3-evolve", "--out", str(tmp_path / folder), *sizes, *flags]) == 0
        return grnm.load(tmp_path / folder / "best.json")

    halfway = evolve("broken", 1, "--workers", "1")
    resumed = evolve("broken", 3, "--resume")
    assert resumed == evolve("whole", 3) != halfway
    assert resumed.genome is None
    assert "--generations 3" in resumed.provenance["command"]
