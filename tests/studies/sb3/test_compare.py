import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from grnm_gym.cli import main
from grnm_gym.studies.sb3 import compare, trials

SAMPLE = Path(__file__).parents[2] / "samples" / "sb3-trial.json"


@pytest.fixture
def tiny(monkeypatch):
    setup = trials.Setup(7e-4, ("CartPole-v1",), envs=1, steps=100, settings={"n_steps": 50})
    monkeypatch.setattr(trials, "SETUPS", {"A2C": setup})
    return setup


def test_each_step_is_credited_with_its_episodes_return(tiny):
    episodes = [([10.0, 30.0], [2, 4]), ([20.0], [8])]
    assert trials.binned(episodes, tiny._replace(envs=2, steps=16)) == [15] * 2 + [25] * 6


def test_the_command_runs_sb3_and_repeats_no_run(tiny, tmp_path, capsys):
    shutil.copy(SAMPLE, tmp_path / "A2C_CartPole-v1_constant_0.1_0.json")
    command = ["sb3-compare", "--out", str(tmp_path), "0", "1", "--workers", "1"]
    assert main([*command, "--json"]) == 0
    rows = json.loads(capsys.readouterr().out)
    assert rows[0]["scores"][0] == np.mean(json.loads(SAMPLE.read_text())["curve"])
    assert len(rows) == 13 and all(min(row["scores"]) > 8 for row in rows)
    written = {path: path.stat().st_mtime_ns for path in tmp_path.iterdir()}
    assert main(command) == 0
    assert "| A2C | CartPole-v1 | 10× |" in capsys.readouterr().out
    assert written == {path: path.stat().st_mtime_ns for path in tmp_path.iterdir()}


def test_tables_of_known_scores(tiny):
    constants = dict(zip(compare.RATES, (0, 50, 80, 100, 80, 40, 0), strict=True))
    means = {("constant", rate): value for rate, value in constants.items()}
    means |= {("decay", start): 10 for start in compare.STARTS}
    means |= {("modulated", start): 60 for start in compare.STARTS}
    scores = {("A2C", "CartPole-v1", *way): m + np.tile([-1.0, 1], 2) for way, m in means.items()}
    low, right, high = compare.details(scores).rows
    assert low[3:] == ["0", "10", "50 (×3)", "60", "60 [60, 60]", "75%"]
    assert (right[-2:], high[-1]) == (["-20 [-20, -20]", None], "no clear loss")
    overall = [cell.split()[0] for cell in compare.summary(scores).rows[-1]]
    assert overall == ["all", "0.53", "0.10", "0.63", "0.60"]
