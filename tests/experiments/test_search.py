import errno
import json
import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from grnm_gym import CMAES, GRNEAT, Genome, Modulator
from grnm_gym.experiments.run_folder import read_checkpoint, read_log
from grnm_gym.experiments.search import Interrupted, Verdict, search

SAMPLES = Path(__file__).parents[1] / "samples"


def judge(genomes, generation):
    noise = np.random.default_rng(generation).normal(size=len(genomes))
    return [sum(genome.inputs[0]) for genome in genomes] + noise


def run(out=None, generations=4, population=6, judge=judge, **more):
    return search(GRNEAT(1, 2, population), judge, generations=generations, out=out, **more)


def timeless(log):
    return [{key: value for key, value in record.items() if key != "seconds"} for record in log]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != ".lock"}


def assert_resumes_as_unbroken(folder):
    resumed, unbroken = run(folder, resume=True), run()
    assert resumed.best == unbroken.best
    assert timeless(read_log(folder)) == timeless(resumed.log) == timeless(unbroken.log)
    assert set(contents(folder)) == {"best.json", "checkpoint.json", "log.jsonl"}


def test_a_resume_may_raise_the_generations_and_pandas_reads_the_log(tmp_path):
    run(tmp_path, generations=2)
    assert_resumes_as_unbroken(tmp_path)
    frame = pd.read_json(tmp_path / "log.jsonl", lines=True)
    assert frame.generation.tolist() == [1, 2, 3, 4]
    assert (frame.best >= frame["median"]).all()
    assert sum(frame.species_sizes[3].values()) == 6


@pytest.mark.parametrize("failing_write", range(9))
def test_a_full_disk_at_any_write_leaves_a_run_that_resumes(tmp_path, monkeypatch, failing_write):
    writes = iter(range(100))

    def fsync(_):
        if next(writes) >= failing_write:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        with pytest.raises(OSError, match="No space"):
            run(tmp_path)
    assert_resumes_as_unbroken(tmp_path)


@pytest.mark.parametrize("kept", [0, 1, 30])
def test_a_resume_mends_a_log_cut_in_its_last_line_and_clears_drafts(tmp_path, kept):
    run(tmp_path, generations=2)
    first, last = (tmp_path / "log.jsonl").read_text().splitlines(keepends=True)
    (tmp_path / "log.jsonl").write_text(first + last[:kept])
    (tmp_path / ".checkpoint.json.0123abcd.tmp").write_text("{")
    assert_resumes_as_unbroken(tmp_path)


@pytest.mark.parametrize("name", ["best.json", "checkpoint.json"])
@pytest.mark.parametrize("released_after", [3, 4])
def test_a_held_file_is_skipped_until_it_is_free(tmp_path, hold, name, released_after):
    def reader(record):
        seen.append((tmp_path / name).read_bytes())
        hold(name, refusals=10**9 * (record["generation"] < released_after))

    seen = []
    run(tmp_path / "whole")
    whole, tmp_path = contents(tmp_path / "whole"), tmp_path / "held"
    run(tmp_path, progress=reader)
    assert len(set(seen[:released_after])) == 1
    assert contents(tmp_path).keys() == whole.keys()
    assert contents(tmp_path)["best.json"] == whole["best.json"]
    assert read_checkpoint(tmp_path).record["generation"] == 4


@pytest.mark.parametrize("name", ["best.json", "checkpoint.json"])
def test_a_file_held_to_the_end_gets_an_error_that_loses_nothing(tmp_path, hold, name):
    with pytest.raises(PermissionError, match=f"{name} cannot be replaced") as caught:
        run(tmp_path, progress=lambda _: hold(name))
    hold(name, refusals=0)
    best = caught.value.spare if name == "best.json" else tmp_path / "best.json"
    assert GRNEAT(1, 2, 6).decode(json.loads(best.read_text())["candidate"]) == run().best
    caught.value.spare.unlink()
    assert_resumes_as_unbroken(tmp_path)


def test_ctrl_c_while_the_best_is_held_still_hands_it_over(tmp_path, hold):
    def interrupt(record):
        hold("best.json")
        raise KeyboardInterrupt

    with pytest.raises(Interrupted, match=r"its new content is in .*best-\w+\.json") as caught:
        run(tmp_path, progress=interrupt)
    assert caught.value.best == run(generations=1).best


def test_ctrl_c_keeps_the_best(tmp_path):
    def impatient(genomes, generation):
        if generation == 2:
            raise KeyboardInterrupt
        return judge(genomes, generation)

    with pytest.raises(Interrupted, match="after generation 2") as caught:
        run(tmp_path, judge=impatient)
    saved = json.loads((tmp_path / "best.json").read_text())["candidate"]
    assert GRNEAT(1, 2, 6).decode(saved) == caught.value.best == run(generations=2).best
    assert_resumes_as_unbroken(tmp_path)


def test_ctrl_c_publishes_the_mean_of_a_search_and_not_its_luckiest_sample(tmp_path):
    def impatient(vectors, generation):
        if generation == 2:
            raise KeyboardInterrupt
        return [-abs(x - 0.9) for (x,) in vectors]

    def publish(vector):
        return Modulator(Genome([(1, 2, 3)], [(4, 5, 6)] * 2, beta=vector[0]), ["age"], ["lam"])

    optimizer = CMAES([0.5], 0.05)
    with pytest.raises(Interrupted) as caught:
        search(optimizer, impatient, generations=5, out=tmp_path, publish=publish)
    assert caught.value.best == Modulator.load(tmp_path / "best.json") == publish(optimizer.mean)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"population": 8}, "population was 6 and is now 8"),
        ({"settings": {"task": {"cap": 9}}}, "task.cap was 5 and is now 9"),
        ({"generations": 1}, "already done 2"),
        ({"resume": False}, "already holds a run"),
    ],
)
def test_other_changes_are_refused_by_name_and_touch_nothing(tmp_path, change, message):
    same = {"generations": 2, "settings": {"task": {"cap": 5}}, "resume": True}
    run(tmp_path, **same)
    before = contents(tmp_path)
    with pytest.raises((ValueError, FileExistsError), match=message):
        run(tmp_path, **same | change)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("resume", [False, True])
def test_a_folder_of_other_files_is_left_alone(tmp_path, resume):
    (tmp_path / "best.json").write_text("mine")
    with pytest.raises(FileExistsError, match="other files"):
        run(tmp_path, resume=resume)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_second_writer_is_refused(tmp_path):
    with pytest.raises(BlockingIOError, match="another process"):
        run(tmp_path, progress=lambda _: run(tmp_path, resume=True))


def test_a_judge_that_fails_at_once_does_not_use_up_the_folder(tmp_path):
    with pytest.raises(ZeroDivisionError):
        run(tmp_path, judge=lambda *_: 1 / 0)
    assert len(run(tmp_path).log) == 4


def test_a_flat_fitness_is_reported():
    with pytest.warns(UserWarning, match="same fitness"):
        run(judge=lambda genomes, _: [1] * len(genomes))


def test_select_chooses_the_winner_and_a_verdict_adds_to_the_log(tmp_path):
    def select(finalists):
        seen.extend(finalists)
        return np.arange(len(finalists))

    seen = []
    outcome = search(
        CMAES([0, 0], 1),
        lambda vectors, _: Verdict([v[0] for v in vectors], {"lives": np.int64(7)}),
        generations=3,
        select=select,
        out=tmp_path,
        publish=lambda vector: SimpleNamespace(
            vector=vector, save=lambda path: path.write_text(str(vector))
        ),
    )
    assert len(seen) == 4  # the mean and three champions
    assert outcome.best.vector is seen[-1]
    assert (tmp_path / "best.json").read_text() == str(seen[-1])
    assert [record["lives"] for record in outcome.log] == [7, 7, 7]


def test_the_saved_sample_still_resumes(tmp_path):
    shutil.copytree(SAMPLES / "run", tmp_path / "run")
    outcome = run(tmp_path / "run", resume=True)
    assert outcome.log[:2] == read_log(SAMPLES / "run")
    assert len(outcome.log) == 4


JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=2),
    lambda inner: st.lists(inner, max_size=5) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=5,
)


@settings(max_examples=50, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(path=st.lists(st.integers(0, 50), min_size=1, max_size=7), junk=JUNK)
def test_a_damaged_checkpoint_resumes_or_gets_a_clear_error(tmp_path, path, junk):
    shutil.copytree(SAMPLES / "run", tmp_path, dirs_exist_ok=True)
    document = json.loads((tmp_path / "checkpoint.json").read_text())
    parent, key = document, ("optimizer", "optimizer", "champions", "record")[path[0] % 4]
    for step in path[1:]:
        if isinstance(child := parent[key], list | dict) and child:
            keys = list(child) if isinstance(child, dict) else range(len(child))
            parent, key = child, keys[step % len(keys)]
    parent[key] = junk
    (tmp_path / "checkpoint.json").write_text(json.dumps(document))
    try:
        assert run(tmp_path, generations=3, resume=True).log[-1]["generation"] == 3
    except ValueError as error:
        assert "not a valid checkpoint" in str(error) or "already done" in str(error)


@pytest.mark.parametrize("ending", ["", "\n\n \n", '\n{"generation": 3, "be'])
def test_a_log_may_end_as_an_editor_or_a_kill_leaves_it(tmp_path, ending):
    (tmp_path / "log.jsonl").write_text('{"generation": 1}\n\n{"generation": 2}' + ending)
    assert read_log(tmp_path) == [{"generation": 1}, {"generation": 2}]


def test_a_damaged_line_of_a_log_is_named(tmp_path):
    (tmp_path / "log.jsonl").write_text("{}\nnonsense\n{}\n")
    with pytest.raises(ValueError, match="line 2"):
        read_log(tmp_path)
