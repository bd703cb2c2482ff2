"""The manual lists every file format, and each one that we read back has a saved sample."""

import json
import re
from pathlib import Path

import gymnasium as gym
import pytest

import grnm_gym as grnm
from grnm_gym import files
from grnm_gym.grn.loading import resolve
from grnm_gym.studies.paper_2007.reuptake import load_contests
from grnm_gym.studies.paper_2007.runs import load_runs
from grnm_gym.studies.sb3.runs import Scores

ROOT = Path(__file__).parents[1]
SAMPLES = ROOT / "tests" / "samples"
ONLY_WRITTEN = {"grnm-candidate", "grnm-findings"}


def sample(name):
    return json.loads((SAMPLES / name).read_text(encoding="utf-8"))


def test_the_manuals_table_matches_the_samples():
    page = (ROOT / "docs" / "formats.md").read_text(encoding="utf-8")
    listed = {
        (name, int(version))
        for names, versions in re.findall(r"^\| (`grnm-.*`) \| ([\d, ]+) \|", page, re.MULTILINE)
        for version in versions.split(",")
        for name in re.findall(r"grnm-[\w-]+", names)
        if name not in ONLY_WRITTEN
    }
    saved = {(each["format"], each["version"]) for each in map(sample, SAMPLES.rglob("*.json"))}
    assert listed == {each for each in saved if each[0] not in ONLY_WRITTEN}


@pytest.mark.parametrize(
    ("name", "first"),
    [
        ("fixed.json", {"alpha": 0.5, "epsilon": 0.1}),
        ("decay.json", {"alpha": 0.8}),
        ("fixed-v2.json", {"bonus": 0.25, "n_steps": 64}),
        ("decay-v2.json", {"bonus": 0.5}),
    ],
)
def test_saved_baselines_open(name, first):
    assert resolve(sample(name)).at(0) == pytest.approx(first)


def test_a_saved_agent_with_levers_opens_and_reaches_its_goal():
    agent, env = (
        grnm.Sarsa.load(SAMPLES / "agent-v2.json"),
        gym.make("FrozenLake-v1", is_slippery=False),
    )
    assert (agent.bonus, agent.centring) == (0.2, 1)
    assert grnm.train(agent, env, episodes=20, seed=0).returns.mean() > 0.5


def test_a_saved_neural_run_opens():
    scores = files.read_document(SAMPLES / "sb3-run.json", "sb3-run", 1, Scores)
    assert scores.curve[0] < scores.curve[-1] < 0


def test_a_saved_linear_map_opens():
    found = resolve(sample("linear-map.json"))
    assert (found.matrix.tolist(), found.signals) == ([[0.5, -2]], ("constant", "experience"))


def test_the_spiking_studys_saved_files_open():
    designs = [each for cell in load_runs(SAMPLES / "spiking-runs.json").values() for each in cell]
    assert [type(each) for each in designs] == [grnm.SpikingDesign]
    (contest,) = load_contests(SAMPLES / "spiking-contests.json")
    assert resolve(contest.modulator).outputs[0].name == "reuptake"


@pytest.mark.parametrize(
    ("text", "cause"), [('{\r\n"é": 1,\r\n"b": NaN\r\n}', r"\(line 3\)"), ("\n", "it is empty")]
)
def test_a_slip_in_an_edited_file_is_located(tmp_path, text, cause):
    (tmp_path / "mine.json").write_bytes(text.encode("utf-8-sig"))
    with pytest.raises(ValueError, match=cause):
        grnm.load(tmp_path / "mine.json")
