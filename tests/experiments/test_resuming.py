"""A resume knows its problem by content, and goes on with runs that earlier versions began."""

import functools
import json
import shutil
import threading
from pathlib import Path
from unittest.mock import Mock

import gymnasium as gym
import numpy as np
import pytest

import grnm_gym as grnm
from grnm_gym.experiments.fitness import Fitness
from grnm_gym.lives.content import content_of

MAZE = "grnm/CostMaze-v0"
TINY = {"population": 4, "runs": 1, "workers": 1}
OLD_RUNS = Path(__file__).parents[1] / "samples" / "runs-v1"
pytestmark = pytest.mark.filterwarnings("ignore:every candidate")


class Settings:
    def __init__(self, wind):
        self.wind, self.lock, self.me = wind, threading.Lock(), self

    def blow(self):
        return self.wind


class Slotted:
    __slots__ = ("wind",)

    def __init__(self, wind):
        self.wind = wind


def defined(source, wind):
    scope = {"__name__": "__main__", "WIND": wind}
    exec(source.format(wind), scope)
    return scope["f"]


HOLDERS = {
    "partial": lambda x: functools.partial(max, x),
    "keyword": lambda x: functools.partial(functools.partial(dict, a=0), b=x),
    "closure": lambda x: lambda: x,
    "default": lambda x: lambda wind=x: wind,
    "object": Settings,
    "slots": Slotted,
    "method": lambda x: Settings(x).blow,
    "nested": lambda x: {"a": [{1: ({"b": Settings([[[[x]]]])},)}]},
    "long array": lambda x: np.r_[np.zeros(5000), x, np.zeros(5000)],
    "set": lambda x: {"a", "b", x},
    "infinity": lambda x: np.inf * (x - 1.5),
    "space": gym.spaces.Discrete,
    "constant": functools.partial(defined, "def f(): return {}"),
    "global": functools.partial(defined, "def f(): return [WIND for _ in 'a']"),
    "helper": functools.partial(defined, "def g(): return f() + {}\ndef f(): return g()"),
    "class": functools.partial(defined, "class f:\n def step(self): return {}"),
    "attribute": functools.partial(defined, "class g: wind = {}\nclass f(g): pass"),
    "cached": functools.partial(defined, "import functools\nf = functools.cache(lambda: {})"),
}


@pytest.mark.parametrize("holder", HOLDERS.values(), ids=HOLDERS)
def test_content_changes_when_a_value_does_and_only_then(holder):
    one, again, two = (json.dumps(content_of(holder(x)), allow_nan=False) for x in (1, 1, 2))
    assert one == again != two


def test_comments_and_blank_lines_are_no_change():
    plain = defined("def f():\n return [x for x in 'a' if x]", 1)
    spaced = defined("\n\ndef f():\n # Why.\n\n return [x for x in 'a' if x]", 1)
    assert content_of(plain) == content_of(spaced)


def test_content_is_the_same_in_another_process(run_python, monkeypatch):
    source = (
        "import gymnasium, numba\nfrom grnm_gym.lives.content import content_of\n"
        "class Env(gymnasium.Env):\n names = set('abcdefg')\n"
        " def step(self, a): return a in {'x', 'y', 'z'}, super().step, numba.njit(lambda: 1)\n"
        "print(content_of([Env, Env(), object(), gymnasium.spaces.Box(0, 1)]))"
    )
    printed = set()
    for hash_seed in "12":
        monkeypatch.setenv("PYTHONHASHSEED", hash_seed)
        printed.add(run_python("-c", source))
    assert len(printed) == 1


def test_a_maze_is_known_by_its_text_wherever_it_lies(tmp_path):
    def evolve(name, text, generations):
        (tmp_path / name).write_bytes(text)
        task = grnm.Task(MAZE, {"layout": tmp_path / name})
        return grnm.evolve(task, generations=generations, out=tmp_path / "run", resume=True, **TINY)

    evolve("maze.txt", b"S.G\n...\n", 1)
    with pytest.raises(ValueError, match=r"env_args\.layout was 'a file"):
        evolve("maze.txt", b"S#G\n...\n", 2)
    assert len(evolve("moved.txt", b"S.G\r\n...\r\n", 2).log) == 2


def test_what_a_run_logs_to_is_no_part_of_its_problem(tmp_path):
    def run(modulator, seed, scale):
        seen.append(seed)
        with log.open("a") as stream:
            print(seed, file=stream)
        return scale * modulator.matrix[0, 0]

    def evolve(generations, scale):
        settings = TINY | {"generations": generations, "out": tmp_path / "run", "resume": True}
        return grnm.evolve(run=functools.partial(run, scale=scale), **settings)

    seen, log = [], tmp_path / "lives.csv"
    assert [len(evolve(generations, 1).log) for generations in (2, 3, 4)] == [2, 3, 4]
    with pytest.raises(ValueError, match=r"run\.scale was 1 and is now 2"):
        evolve(5, 2)


def test_an_id_that_is_registered_anew_is_refused(tmp_path, monkeypatch):
    def evolve(layout, generations):
        spec = gym.envs.registration.EnvSpec("Mine-v0", gym.spec(MAZE).entry_point)
        spec.kwargs["layout"] = layout
        monkeypatch.setitem(gym.registry, "Mine-v0", spec)
        grnm.evolve("Mine-v0", generations=generations, out=tmp_path, resume=True, **TINY)

    evolve(["S.G"], 1)
    with pytest.raises(ValueError, match=r"kwargs\.layout"):
        evolve(["S..G"], 2)


@pytest.mark.parametrize(
    ("folder", "settings"),
    [
        ("gains", {"optimizer": "gains", "signals": ["youth"], "outputs": ["alpha", "epsilon"]}),
        ("from-blackbox", {"start": "blackbox-v1"}),
    ],
)
def test_a_gradient_search_of_the_first_version_goes_on_from_its_centre(
    tmp_path, monkeypatch, folder, settings
):
    out = shutil.copytree(OLD_RUNS / folder, tmp_path / "run")
    with pytest.raises(ValueError, match=r"episodes was 30 and is now 5"):
        grnm.evolve(MAZE, generations=4, episodes=5, out=out, resume=True, **settings, **TINY)
    # The sample's best.json is the centre, as the first version left it when it was stopped.
    centre = grnm.load(out / "best.json").matrix
    start = json.loads((out / "checkpoint.json").read_text("utf-8"))["settings"]["start"]
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt) as stopped:
        patch.setattr(Fitness, "select", Mock(side_effect=KeyboardInterrupt))
        grnm.evolve(MAZE, generations=3, out=out, resume=True, **settings, **TINY)
    found = stopped.value.best
    shape = grnm.load(OLD_RUNS / folder / "best.json").receptors, found.outputs
    travelled = np.linalg.norm(centre - grnm.Modulator(grnm.Genome(*start), *shape).matrix)
    assert np.linalg.norm(found.matrix - centre) < 0.3 * travelled
    assert len(grnm.evolve(MAZE, generations=4, out=out, resume=True, **settings, **TINY).log) == 4


def test_a_bare_name_resumes_with_the_version_that_the_run_began_from(tmp_path):
    out = shutil.copytree(OLD_RUNS / "from-blackbox-v0", tmp_path / "run")
    with pytest.raises(ValueError, match="other settings"):
        grnm.evolve(MAZE, start="blackbox-v1", generations=2, out=out, resume=True, **TINY)
    for generations in (2, 3):  # from a checkpoint of each version
        found = grnm.evolve(
            MAZE, start="blackbox", generations=generations, out=out, resume=True, **TINY
        )
        assert "start='blackbox-v0'" in found.best.provenance["command"]
