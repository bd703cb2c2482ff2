"""A resume knows its problem by content, and goes on with runs that earlier versions began."""

import functools
import json
import shutil
from pathlib import Path
from unittest.mock import Mock

import gymnasium as gym
import numpy as np
import pytest

import grnm_gym as grnm
from grnm_gym.experiments.fitness import Fitness

MAZE = "grnm/CostMaze-v0"
TINY = {"population": 4, "runs": 1, "workers": 1}
OLD_RUNS = Path(__file__).parents[1] / "samples" / "runs-v1"
pytestmark = pytest.mark.filterwarnings("ignore:every candidate")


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


@pytest.mark.parametrize("preset", ["grneat", "grneat-v0"])
def test_a_resume_without_an_optimizer_keeps_the_runs_variant_of_grneat(tmp_path, preset):
    whole = grnm.evolve(MAZE, optimizer=preset, generations=3, **TINY)
    grnm.evolve(MAZE, optimizer=preset, generations=2, out=tmp_path, **TINY)
    resumed = grnm.evolve(MAZE, generations=3, out=tmp_path, resume=True, **TINY)
    assert resumed.best.genome == whole.best.genome
