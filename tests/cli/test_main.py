import io
import json
import os
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import grnm_gym as grnm
from grnm_gym.cli import main
from grnm_gym.cli.options import parse_pairs
from grnm_gym.experiments.run_folder import read_log
from grnm_gym.grn.outputs import OUTPUT_SETS
from grnm_gym.lives.seeds import run_seeds

MAZE = "grnm/CostMaze-v0"
SMALL = "--generations 2 --population 10 --runs 2"
USERS_CODE = """
import os, signal, time
import gymnasium as gym

def corridor(length):
    return gym.make("grnm/CostMaze-v0", layout=["S" + "." * length + "G"])

def broken():
    raise ValueError("my own bug")

def tag(modulator, seed):
    if seed == int(os.environ.get("FATAL_SEED", -1)):
        os.kill(os.getpid(), int(os.environ["FATAL_SIGNAL"]))
        time.sleep(60)
    return modulator.genome.inputs[0][0] + seed % 7
"""


@pytest.fixture
def grnm_command(tmp_path, monkeypatch, capsys):
    """Run a command line in an empty folder. Returns the exit status, stdout and stderr."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "users_code.py").write_text(USERS_CODE)
    yield lambda line: (main(shlex.split(line)), *capsys.readouterr())
    sys.modules.pop("users_code", None)


def test_help_loads_no_numba(run_python):
    source = "from grnm_gym.cli import main; import sys; main(['--help']); print(list(sys.modules))"
    printed = run_python("-c", source)
    assert "evolve" in printed
    assert "'numba'" not in printed


def test_evaluate_equals_the_function_and_takes_the_agents_settings(grnm_command):
    status, out, _ = grnm_command(f"evaluate {MAZE} --runs 5 --seed 3 --alpha 0.9 --bias --json")
    expected = grnm.evaluate(MAZE, runs=5, seed=3, alpha=0.9, bias=True)
    assert status == 0
    assert json.loads(out)["scores"] == expected.scores.tolist()


def test_a_users_env_is_reached_with_its_arguments(grnm_command):
    line = "evaluate users_code:corridor --env-arg length=3 --epsilon 0 --runs 2 --json"
    assert json.loads(grnm_command(line)[1])["lengths"][0][-1] == 4


def test_evolve_compares_its_winner_and_records_a_command_that_makes_it_again(grnm_command):
    line = f"evolve {MAZE} {SMALL} --outputs alpha,lam --max-steps 400 --test-runs 20 --json"
    status, out, err = grnm_command(line)
    report = json.loads(out)
    (test,) = report["tests"]
    assert status == 0
    assert "generation 2/2  best -" in err
    assert report["best"] == str(Path("runs/CostMaze-v0-1/best.json"))
    assert set(test["parameters"]) == {"alpha", "lam"}
    assert test["gain"] == pytest.approx(test["evolved"] - test["fixed"])
    scored = grnm_command(f"evaluate {MAZE} {report['best']} --max-steps 400 --runs 20 --json")
    assert json.loads(scored[1])["mean"] == test["evolved"]

    best = grnm.load(report["best"])
    _, out, err = grnm_command(best.provenance["command"].removeprefix("grnm "))
    assert grnm.load("runs/CostMaze-v0-2/best.json") == best
    assert out.splitlines()[1].startswith(MAZE)
    assert "\x1b" not in out + err


def test_explain_prints_what_the_function_gives_and_writes_its_files(grnm_command):
    line = f"explain CostMaze-specialist {MAZE} --runs 3 --episodes 4 --out a.tex --out a.csv"
    expected = grnm.explain("CostMaze-specialist", MAZE, runs=3, episodes=4)
    assert grnm_command(line)[:2] == (0, f"{expected}\n")
    assert Path("a.tex").read_text(encoding="utf-8").startswith(r"\begin{align*}")
    assert len(Path("a.csv").read_text(encoding="utf-8").splitlines()) == 1 + 4


def test_values_are_json_or_python_or_text(grnm_command):
    pairs = ["a={1: (-3, 3)}", "b=None", "c=[true]", "d=.5", "e=...", "f=1#2", "g=(old).txt"]
    values = [{1: (-3, 3)}, None, [True], 0.5, "...", "1#2", "(old).txt"]
    assert list(parse_pairs("", pairs).values()) == values
    line = (
        "evaluate CartPole-v1 --runs 1 --episodes 1 --agent-arg 'bounds={1: (-3, 3), 3: (-3, 3)}'"
    )
    assert grnm_command(line)[0] == 0


@pytest.mark.parametrize("name", OUTPUT_SETS)
def test_every_set_of_outputs_has_its_name_here_too(grnm_command, name):
    assert grnm_command(f"evolve {MAZE} {SMALL} --outputs {name} --test-runs 0 --out run")[0] == 0
    assert grnm.load("run/best.json").outputs == OUTPUT_SETS[name]


def test_names_stay_text_and_a_piped_table_is_not_wrapped(grnm_command):
    name = "[bold]" + "x" * 100 + ":smile:.json"
    grnm.evolve(MAZE, generations=1, population=4, runs=1).best.save(name)
    assert name in grnm_command(f"evaluate {MAZE} --modulator '{name}' --runs 1")[1]


def test_piped_output_is_utf8_whatever_the_locale_and_is_not_padded(monkeypatch):
    with io.TextIOWrapper(io.BytesIO(), encoding="cp1252", write_through=True) as pipe:
        monkeypatch.setattr(sys, "stdout", pipe)
        assert main(["list"]) == 0
        printed = pipe.buffer.getvalue().decode()
    assert "δ" in printed
    assert " \n" not in printed


def test_gymnasiums_warnings_lose_their_colour(grnm_command):
    err = grnm_command("evaluate grnm/CostMaze --runs 1")[2]
    assert "warning: Using the latest" in err
    assert "\x1b" not in err


def test_list_shows_tasks_signals_and_modulators_that_load(grnm_command):
    listed = json.loads(grnm_command("list --json")[1])
    assert MAZE in [task["id"] for task in listed["tasks"]]
    assert all(grnm.load(each["name"]).name == each["name"] for each in listed["modulators"])
    assert "surprise" in grnm_command("list")[1]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("evolv", "evolve"),
        ("evolve", "name a task"),
        ("evolve grnm/Mazee-v0", "Maze"),
        (f"evolve {MAZE} --generations many", "--generations"),
        (f"evolve {MAZE} --resume", "--out"),
        (f"evolve {MAZE} --out users_code.py", "users_code.py"),
        (f"evolve {MAZE} --out .", "other files"),
        (f"evolve {MAZE} --optimizer tornament=2", "tournament"),
        (f"evolve {MAZE} --alpha 0.5 --outputs alpha", "drives alpha"),
        (f"evolve {MAZE} --budget 100 --generations 3", "only one of"),
        (f"tune {MAZE} --objective best", "unknown objective"),
        ("explain generic --out life.csv", "needs a task"),
        ("explain generic --runs 5", "without a task"),
        (f"evaluate {MAZE} missing.json", "missing.json: No such file"),
        (f"evaluate {MAZE} nobody", "unknown modulator"),
        (f"evaluate {MAZE} --gamma 2", "gamma"),
        (f"evaluate {MAZE} --runs 0", "runs"),
        (f"evaluate {MAZE} --env-arg layout", "NAME=VALUE"),
        (f"evaluate {MAZE} --env-arg colour=red", "colour"),
        (f"evaluate {MAZE} --agent Sarza", "Sarsa"),
        (f"evaluate {MAZE} --agent-arg runs=1", "runs"),
        (f"evaluate {MAZE} --run users_code:tag", "no effect"),
        ("evaluate no_module:make", "no_module"),
        ("evaluate users_code:absent", "no function absent"),
        ("evaluate CartPole-v1", "unbounded"),
        ("evaluate maze", "did you mean 'grnm/Maze-v0'"),
        ("evaluate users_code.py", "--env-arg layout=FILE"),
        ("evaluate FrozenLake-v1 --env-arg map_name=9x9", "map_name"),
        (f"evaluate {MAZE} --env-arg max_episode_steps=-5", "max_episode_steps"),
        (f"evaluate {MAZE} reuptake", "no attribute reuptake"),
        (f"""evaluate {MAZE} generic --agent-arg 'attributes={{"alpha": "lr"}}'""", "'lr'"),
        (f"evaluate {MAZE} generic --agent-arg starts=3", "starts must be a dict"),
        (f"compare {MAZE} --evolve 1 --baselines tunde", "did you mean 'tuned'"),
        (f"compare {MAZE} --evolve 1 --against evloved", "did you mean 'evolved'"),
        (f"compare {MAZE} --evolve 1 --runs 0", "runs"),
        (f"compare {MAZE} --evolve 1 --budget 1", "budget"),
        (f"evolve {MAZE} --generations 1000000 --test-runs 99000000", "runs × episodes"),
        (f"compare {MAZE} --evolve 1 --parameters alfa", "did you mean 'alpha'"),
        (f"compare {MAZE} --evolve 1 --greedy-episodes -1", "greedy_episodes"),
        (f"compare {MAZE} --evolve 1 --out a.md --out users_code.py/a.md", "Not a directory"),
        (f"compare {MAZE} --evolve 1 --out new/{'x' * 300}.md", "too long"),
        (f"show generic {MAZE} --episodes 999999 --out users_code.py/a.png", "Not a directory"),
        (f"tune {MAZE} --budget 1000000 --test-runs 99000000", "runs × episodes"),
        *(
            (f"{command} --out users_code.py/run", "users_code.py/run: Not a directory")
            for command in ("generic-evolve generic", "reproduce", "sb3-compare", "sb3-evolve")
        ),
        ("generic-compare --runs 0", "--runs"),
        ("generic-compare --tasks 0", "--tasks"),
        ("generic-compare --budget 1", "budget"),
    ],
)
def test_a_users_mistake_gets_one_line(grnm_command, line, message):
    status, out, err = grnm_command(line)
    err = re.sub(r"Compiling .*\n", "", err)  # on a cold cache
    assert status in (1, 2)
    assert out == ""
    assert err.startswith("error: ")
    assert err.count("\n") == 1
    assert message in err
    assert not Path("runs").exists()


@pytest.mark.parametrize("line", ["evaluate users_code:broken", "--traceback evaluate"])
def test_an_error_in_the_users_code_keeps_its_traceback_as_any_does_on_request(grnm_command, line):
    with pytest.raises(ValueError, match=r"my own bug|name a task"):
        grnm_command(line)


@pytest.mark.parametrize(("fatal", "status"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_a_killed_or_interrupted_command_resumes_to_the_same_end(grnm_command, fatal, status):
    line = "evolve --run users_code:tag --generations 4 --population 8 --runs 2 --workers 1"
    line += " --test-runs 0 --out"
    environment = {
        "PYTHONPATH": str(Path(grnm.__file__).parents[1]),
        "FATAL_SEED": str(run_seeds(0, 6, "evolve")[5]),  # midway through generation 3
        "FATAL_SIGNAL": str(int(fatal)),
    }
    stopped = subprocess.run(
        [sys.executable, "-m", "grnm_gym", *line.split(), "cut"],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # ignored under nohup
    )
    assert stopped.returncode == status
    assert "Traceback" not in stopped.stderr
    assert ("--out cut --resume" in stopped.stderr) == (fatal == signal.SIGINT)
    assert grnm.load("cut/best.json").provenance["generation"] == 2

    assert grnm_command(f"{line} cut --resume")[0] == grnm_command(f"{line} whole")[0] == 0
    assert Path("cut/best.json").read_text() == Path("whole/best.json").read_text()
    assert [r["best"] for r in read_log("cut")] == [r["best"] for r in read_log("whole")]
