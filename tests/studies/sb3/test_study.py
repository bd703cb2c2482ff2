import json

import pytest

import grnm_gym as grnm
from grnm_gym.cli import main
from grnm_gym.lives.workers import Workers
from grnm_gym.studies.sb3 import runs, study


@pytest.fixture
def table(tmp_path, capsys):
    def table(part, *flags):
        options = ["--part", part, "--steps", "1024", "--workers", "1", "--json", *flags, "0", "1"]
        assert main(["sb3-compare", "--out", str(tmp_path), *options]) == 0
        return json.loads(capsys.readouterr().out)["rows"]

    return table


@pytest.mark.parametrize("part", ["validation", "dqn", "zoo", "mistakes", "tuning"])
def test_a_table_is_made_once_and_then_read_back(table, monkeypatch, part):
    monkeypatch.setattr(study, "_TUNING_RUNS", 4)
    rows = table(part, "--task", "CartPole-v1")
    assert {row[0] for row in rows} == {"CartPole-v1"} and 8 < float(rows[0][3]) <= 500
    monkeypatch.setattr(runs, "live", None)
    assert table(part, "--task", "CartPole-v1") == rows


def test_sb3_can_be_the_learner(tmp_path):
    settings = {"n_steps": 32, "n_epochs": 1, "n_envs": 2, "normalize": True}
    scores = runs.scores_of(tmp_path, runs.Run("PPO", "CartPole-v1", 128, settings, real=True))
    assert len(scores.curve) == 10 and all(8 <= each <= 64 for each in scores.curve)


def test_the_hunt_reports_each_algorithms_worst_problem(table, monkeypatch):
    problem = study.problem
    monkeypatch.setattr(study, "_HUNTED", 2)
    monkeypatch.setattr(study, "problem", lambda *given: problem(*given)._replace(discrete=True))
    assert [row[1][:5] for row in table("hunt")] == ["all 2", "worst"] * 3


def test_sac_and_td3_are_compared_and_leave_their_settings_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(study, "_OFF_POLICY_STEPS", 104)
    monkeypatch.setattr(runs, "GREEDY_EPISODES", 1)
    with Workers(1) as pool:
        trial = study.NeuralStudy(grnm.load("sb3-v0"), pool, tmp_path, [0, 1], ["Pendulum-v1"])
        assert [row[0] for row in trial.off_policy().rows] == ["SAC", "TD3"]
    assert study._SMALL["policy_kwargs"] == {"net_arch": [64, 64]}
