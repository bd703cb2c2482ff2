import json

import pytest
from PIL import Image

import grnm_gym as grnm
from grnm_gym.cli import main

MAZE = "grnm/CostMaze-v0"


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_maze_from_notepad_gives_a_plot_in_one_command(tmp_path, capsys):
    (tmp_path / "my maze.txt").write_bytes(b"\xef\xbb\xbfS...\r\n.##.\r\n...G\r\n")
    task = ["grnm/CostMaze-v0", "--env-arg", "layout=my maze.txt"]
    assert main(["compare", *task, "--evolve", "2", "--budget", "100", "--out", "maze.png"]) == 0
    assert Image.open("maze.png").width == 1200
    lines = capsys.readouterr().out.splitlines()
    assert [line.split()[1] for line in lines[2:4]] == ["evolved", "tuned"]
    assert "regret ratio" in lines[1]


def test_tune_prints_what_the_function_returns(capsys):
    assert main(["tune", MAZE, "--budget", "60", "--epsilon", "0.1", "--seed", "3", "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    tuned = grnm.tune(MAZE, budget=60, epsilon=0.1, seed=3)
    assert grnm.Fixed(**printed["tuned"]) == tuned
    expected = grnm.evaluate(MAZE, tuned, epsilon=0.1, seed=3).mean
    assert printed["score"]["value"] == pytest.approx(expected)
    assert main(["tune", MAZE, "--budget", "60", "--decay"]) == 0
    assert "half-life" in capsys.readouterr().out


def test_show_never_overwrites_its_last_picture(tmp_path):
    grnm.evolve(MAZE, generations=1, population=4, runs=1, episodes=2, out="run")
    for words in (["run"], ["run/best.json"], ["run", MAZE, "--episodes", "1"]):
        assert main(["show", *words]) == 0
    assert len({Image.open(tmp_path / f"show-{n}.png").size for n in (1, 2, 3)}) == 3


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["compare", MAZE, "--out", "table.xlsx"], "unknown file type '.xlsx'"),
        (["compare", MAZE, "-m", "missing.json"], "missing.json"),
        (["tune"], "name a task"),
        (["tune", MAZE, "--decay", "--method", "grid"], "only by --method race"),
        (["show", "nothing"], "unknown modulator"),
        (["show", "x.json", "--episodes", "3"], "name a task"),
        (["reproduce", "1999"], "unknown paper"),
        (["reproduce", "--mode", "fast"], "unknown mode"),
    ],
)
def test_a_mistake_gives_one_line_and_leaves_no_file(words, message, capsys, tmp_path):
    assert main(words) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert not list(tmp_path.iterdir())
