import json

import numpy as np
import pytest
from scipy import stats

import grnm_gym as grnm
from grnm_gym.lives.workers import Workers
from grnm_gym.studies import paper_2007 as spiking
from grnm_gym.studies.paper_2007 import claims, experiments, published, reuptake, runs
from grnm_gym.studies.paper_2007.experiments import Results, Size
from grnm_gym.studies.paper_2007.runs import PLAN, load_runs

SIZE = Size(agents=16, ratios=(0, 0.9, 0.99, 1))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("study")
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(spiking.MODES, "quick", SIZE)
        grnm.reproduce("2007", out, workers=1)
    return out


@pytest.fixture
def results(folder):
    steps = json.loads((folder / "findings.json").read_text())["figures"]
    return Results(np.array(SIZE.ratios), list(PLAN), steps)


def test_the_report_holds_every_claim_and_figure(folder, results):
    page = (folder / "report.html").read_text()
    assert page.count("<img") == 7
    assert all(
        claim.replace("'", "&#x27;") in page for _, claim, *_ in claims.verdicts(results).rows
    )


def test_a_study_that_evolves_writes_files_like_the_shipped_ones(tmp_path, monkeypatch):
    monkeypatch.setattr(experiments, "evolve_runs", lambda *_: load_runs())
    monkeypatch.setattr(reuptake, "hold_contests", lambda *_: reuptake.load_contests())
    monkeypatch.setitem(spiking.MODES, "full", SIZE._replace(agents=3, evolve=True))
    grnm.reproduce("2007", tmp_path, mode="full", workers=1)
    assert load_runs(tmp_path / "runs.json") == load_runs()
    assert reuptake.load_contests(tmp_path / "contests.json") == reuptake.load_contests()


def test_its_figures_are_those_of_plain_evaluations(results):
    design = load_runs()[published.SINGLE][1]
    lives = grnm.evaluate_spiking("grnm/UseItOrLoseIt-v0", design, agents=16, ratio=0.9)
    assert results.fading(published.SINGLE)[1, 1] == pytest.approx(lives.gain.mean())
    moved = results.of(published.SINGLE, "gain", "discrete")
    np.testing.assert_array_equal(results.fading(published.SINGLE)[:, [0, 3]].T, [moved, moved])


def test_every_sweep_starts_from_the_same_unmodulated_lives(results):
    explore, exploit = (results.sweep(wiring, "entropy") for wiring in ("explore", "exploit-p"))
    np.testing.assert_array_equal(explore[:, 0], exploit[:, 0])
    assert (explore[:, -1] != exploit[:, -1]).all()


@pytest.mark.parametrize(("shift", "expected"), [(10_000, "yes"), (-10_000, "no")])
def test_a_verdict_follows_the_results(results, shift, expected):
    for run in results.steps["runs of exploit-continuous-potential"]:
        run["own"]["weaker"] += shift
    verdicts = {claim: verdict for _, claim, verdict, *_ in claims.verdicts(results).rows}
    assert verdicts["On continuous actions, one modulator beats none"] == expected


def test_intervals_across_runs_are_students():
    gaps = [3.0, -1.0, 4.0, 1.5]
    estimate = claims.across_runs(gaps)
    assert estimate[1:] == pytest.approx(stats.ttest_1samp(gaps, 0).confidence_interval())
    assert claims.verdict(estimate) == "unclear"


def test_the_order_of_independent_runs_does_not_matter():
    first, second = np.array([1.0, 5, 9, 13]), np.array([0.0, 4, 8, 12.5])
    assert claims.between_runs(first, second) == claims.between_runs(first, second[::-1])
    assert claims.verdict(claims.between_runs(first, second)) == "unclear"


def test_the_champion_is_chosen_without_its_test_lives():
    contests = [{"fixed": {"validation": v, "test": [t]}} for v, t in ((1, 9), (2, 5))]
    assert claims.champion(contests, "fixed", "steady").tolist() == [5]


def test_the_published_frequencies_give_the_published_gains():
    for cell, shares in published.FREQUENCIES.items():
        gains = 10 * (np.reshape(shares[:10], (2, 5)) @ np.arange(-2, 3) - 2 * shares[10])
        np.testing.assert_allclose(gains, published.GAINS[cell], atol=2)


def test_the_shipped_runs_are_those_of_the_plan():
    for cell, designs in load_runs().items():
        assert len({design.provenance["seed"] for design in designs}) == PLAN[cell]
        assert {design.architecture for design in designs} == {cell.architecture}


def test_the_studys_runs_are_independent_and_are_found_again(tmp_path):
    cell = runs.Cell("exploit-p", "continuous", "current")
    first = runs.evolve_runs(tmp_path, Workers(1), plan={cell: 2}, generations=1, population=4)
    assert first[cell][0] != first[cell][1]
    assert first[cell][0].architecture.pathways[0].acts_on == "probability"
    assert first[cell][0].continuous
    # No generations would be refused, were anything evolved again.
    assert runs.evolve_runs(tmp_path, Workers(1), plan={cell: 2}, generations=0) == first


def test_a_contest_gives_a_modulator_only_where_there_is_reuptake(tmp_path):
    none, _, exploit = reuptake.hold_contests(
        tmp_path, Workers(1), runs=1, generations=3, population=8
    )
    assert none.modulator is none.driven is None
    modulator = grnm.Modulator.from_dict(exploit.modulator)
    assert [output.name for output in modulator.outputs] == ["reuptake"]
    assert exploit.driven.provenance["modulator"] == exploit.modulator
    assert exploit.driven.provenance["start"] == exploit.fixed.provenance["start"]
