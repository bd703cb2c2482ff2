import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import grnm_gym as grnm
from grnm_gym.grn.loading import resolve
from grnm_gym.studies import paper_2015
from grnm_gym.studies.paper_2015 import claims, experiments, published, report

TINY = experiments.Size(4, generations=2, runs=1, random_networks=3, budget=30, test_runs=4)
SAMPLE = Path(__file__).parents[1] / "samples" / "study"


@pytest.fixture
def small(monkeypatch):
    """The whole study, on mazes alone so that little has to be compiled."""
    monkeypatch.setitem(paper_2015.MODES, "quick", TINY)
    for problems in published.SUITES.values():
        for name, problem in problems.items():
            monkeypatch.setitem(problems, name, problem._replace(env="grnm/CostMaze-v0"))
    # Tracing sixty lives in Python would take most of the time.
    trace, traces = report.trace_life, []

    def first_trace(*arguments):
        traces[:] = traces or [trace(*arguments)]
        return traces[0]

    monkeypatch.setattr(report, "trace_life", first_trace)


def test_the_raced_mode_judges_only_the_problems_as_run(small, tmp_path, monkeypatch):
    monkeypatch.setitem(paper_2015.MODES, "raced", TINY)
    for drawing in ("_lives", "_spreads"):
        monkeypatch.setattr(report, drawing, lambda *_, **__: report.style.new_picture(1, 1))
    found = grnm.reproduce("2015", tmp_path, mode="raced", workers=1)
    assert list(found.figures) == ["as run"]
    assert found.verdicts.header[2:] == ["as run, same ε", "as run, the paper's baseline"]


def test_an_interrupted_study_resumes_to_the_same_findings(small, tmp_path, monkeypatch):
    whole = grnm.reproduce("2015", tmp_path / "whole", workers=1)
    page = (tmp_path / "whole" / "report.html").read_text(encoding="utf-8")
    assert page.count("data:image/png") == 6
    assert "<td>-170.5</td>" in page
    assert len(whole.verdicts.rows) == len(claims.CLAIMS)
    rows = whole.figures["as run"]["entries"]
    table_2 = next(row for row in rows if (row["task"], row["entry"]) == ("Maze", "Table 2"))
    alone = grnm.evaluate("grnm/CostMaze-v0", grnm.Fixed(1, 0.928571, 0.928571, 0.01), runs=4)
    assert table_2["scores"] == list(alone.scores)

    monkeypatch.setattr(report, "write", lambda *_: whole.report)
    judge, calls = experiments.Fitness.__call__, []

    def judge_until_stopped(*arguments):
        calls.append(1)
        if len(calls) == 8:
            raise KeyboardInterrupt
        return judge(*arguments)

    monkeypatch.setattr(experiments.Fitness, "__call__", judge_until_stopped)
    with pytest.raises(KeyboardInterrupt):
        grnm.reproduce("2015", tmp_path / "cut", workers=1)
    with pytest.raises(FileExistsError, match="resume it"):
        grnm.reproduce("2015", tmp_path / "cut")
    with pytest.raises(ValueError, match="its seed was 0"):
        grnm.reproduce("2015", tmp_path / "cut", seed=1, resume=True)
    grnm.reproduce("2015", tmp_path / "cut", resume=True, workers=2)
    assert len(calls) == 10 * TINY.generations + 1  # only the generation that was cut ran twice
    first, second = (
        json.loads((tmp_path / f / "findings.json").read_bytes()) for f in ("whole", "cut")
    )
    assert first == second


def test_a_saved_studys_steps_are_taken_up(small, tmp_path, monkeypatch):
    shutil.copytree(SAMPLE, tmp_path / "study")
    monkeypatch.setattr(report, "write", lambda *_: report.Report(""))
    found = grnm.reproduce("2015", tmp_path / "study", resume=True, workers=1)
    rows = found.figures["as run"]["entries"]
    tuned = next(row for row in rows if (row["task"], row["entry"]) == ("Maze", "tuned"))
    assert resolve(tuned["definition"]) == grnm.Fixed(0.25, 0.5, 0.75, 0.3)


def test_a_folder_of_other_files_is_left_alone(tmp_path):
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(FileExistsError, match="other files"):
        grnm.reproduce("2015", tmp_path, resume=True)
    assert (tmp_path / "report.html").read_text() == "mine"


@pytest.mark.parametrize(
    ("gains", "or_ties", "verdict"),
    [
        ([5], False, "yes"),
        ([0], False, "unclear"),
        ([0], True, "yes"),
        ([-5], True, "no"),
        ([5, 0], False, "unclear (1 of 2 hold)"),
        ([5, -5], False, "no (1 of 2 hold)"),
    ],
)
def test_verdicts_follow_the_intervals(gains, or_ties, verdict):
    def result(scores):
        return grnm.Result("", "", np.arange(40), scores, np.zeros(0), np.zeros(0))

    noise = np.tile([-1.0, 1.0], 20)
    results = {
        str(problem): {"network": result(gain + noise), "baseline": result(-noise)}
        for problem, gain in enumerate(gains)
    }
    claim = claims.Claim("", "", list(results), ["network"], [claims.FIXED], or_ties=or_ties)
    assert claims.judge(claim, grnm.Comparison(results, {}, {}, "baseline"), "baseline") == verdict
