import io
import json
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import grnm_gym as grnm

MAZE, COSTLY = "grnm/Maze-v0", "grnm/CostMaze-v0"
GOOD, POOR = grnm.Fixed(1, 1, 0.9, 0), grnm.Fixed(0.1, 0.9, 0, 0.3)
AWKWARD = "=1+1 <script>$\\x$ | _a_ 50% [b](c)"
SAMPLES = Path(__file__).parents[1] / "samples"


def network(outputs="default"):
    count = 5 if outputs == "default" else len(outputs) + 1
    genome = grnm.Genome([(3, 9, 20)], [(i, 3, 30) for i in range(count)], [(1, 2, 3)])
    return grnm.Modulator(genome, ["constant"], outputs)


@pytest.fixture(scope="module")
def comparison():
    entries = {AWKWARD: POOR, "good": [GOOD, GOOD]}
    tuned = {MAZE: grnm.Fixed(0.5, 0.9, 0.5, 0.1), COSTLY: grnm.Fixed(0.5, 0.9, 0.5, 0.1)}
    return grnm.compare([MAZE, COSTLY], entries, tuned=tuned, runs=30, seed=4)


def test_every_entry_has_the_lives_that_evaluate_gives(comparison):
    alone = grnm.evaluate(COSTLY, GOOD, runs=30, seed=4, greedy_episodes=5)
    np.testing.assert_array_equal(comparison.results[COSTLY]["good"].scores, alone.scores)
    assert comparison.summary(COSTLY, "good", "greedy").worst == alone.greedy_scores.min()


def test_gains_and_ratios_are_measured_from_the_tuned_baseline(comparison):
    means = {label: result.mean for label, result in comparison.results[COSTLY].items()}
    good = comparison.summary(COSTLY, "good")
    assert good.gain.value == pytest.approx(means["good"] - means["tuned"])
    assert good.regret_ratio.value == pytest.approx((14 + means["good"]) / (14 + means["tuned"]))
    verdicts = [comparison.summary(COSTLY, label).verdict for label in comparison.labels]
    assert verdicts == ["worse", "better", ""]
    both = good.regret_ratio.value * comparison.summary(MAZE, "good").regret_ratio.value
    assert comparison.mean_regret_ratios()["good"].value == pytest.approx(both**0.5)


def test_all_the_baselines_run_and_tuning_is_tunes():
    found = grnm.compare(COSTLY, network(), baselines="all", budget=200, runs=40)
    ran, results = found.candidates[COSTLY], found.results[COSTLY]
    assert ran["tuned"] == grnm.tune(COSTLY, budget=200)
    assert ran["decay"] == grnm.tune_decay(COSTLY, budget=200)
    assert ran["random"].signals == ("constant",)
    bounded = grnm.evaluate(COSTLY, ran["alpha-bound"], runs=40, alpha_bound=True)
    assert results["alpha-bound"].mean == bounded.mean
    for label in ("tuned", "decay", "alpha-bound"):
        assert results[label].mean > results["untuned"].mean


def test_the_random_baseline_is_the_best_of_as_many_networks_as_the_grid_has_points():
    seen = set()

    def life(network, seed):
        seen.add(network.genome.beta)
        return network.genome.beta

    found = grnm.compare(None, [], run=life, baselines="random", runs=1, workers=1)
    assert len(seen) == 3375
    assert found.rows()[0]["mean"] == max(seen)


def test_the_baseline_tunes_what_a_modulator_moves_from_a_set_value():
    multiples = network([grnm.Output("alpha", 0.5, 2, relative=True)])
    found = grnm.compare(COSTLY, multiples, alpha=0.01, gamma=0.9, budget=60, runs=2)
    assert list(found.candidates[COSTLY]["tuned"].at(0)) == ["alpha", "lam", "epsilon"]


def test_a_run_function_is_compared_and_warned_of_an_untuned_output():
    def life(candidate, seed):
        return getattr(candidate, "alpha", 2) + seed % 3

    with pytest.warns(UserWarning, match="leaves heat untuned"):
        found = grnm.compare(None, network([grnm.Output("heat")]), run=life, budget=60, workers=1)
    (task,) = found.results
    assert found.summary(task, "Modulator").verdict == "better"
    assert len(found.plot().axes) == 1


def test_diverged_lives_are_counted_and_still_drawn(tmp_path):
    def life(candidate, seed):
        return np.nan if candidate == POOR else seed % 7

    found = grnm.compare(None, {"a": GOOD, "b": POOR}, run=life, baselines=[], runs=5, workers=1)
    assert [row["diverged"] for row in found.rows()] == [0, 5]
    assert [row["verdict"] for row in found.rows()] == ["", "worse"]
    found.save(tmp_path / "report.html")
    assert found.to_dict()["rows"][1]["mean"] is None


def test_csv_and_json_hold_the_same_numbers(comparison, tmp_path):
    for name in ("c.csv", "c.json"):
        comparison.save(tmp_path / name)
    table, document = pd.read_csv(tmp_path / "c.csv"), json.loads((tmp_path / "c.json").read_text())
    assert len(table) == 2 * 3 * 2
    np.testing.assert_allclose(table["gain_low"], pd.DataFrame(document["rows"])["gain_low"])
    assert table["entry"][0] == "'" + AWKWARD
    assert np.mean(document["entries"][0]["scores"]) == pytest.approx(table["mean"][0])


def test_the_json_keeps_the_fields_of_the_saved_sample(comparison):
    sample, now = json.loads((SAMPLES / "comparison.json").read_text()), comparison.to_dict()
    assert (sample["format"], sample["version"]) == (now["format"], now["version"])
    for part in ("rows", "entries"):
        assert sample[part][0].keys() <= now[part][0].keys()


def test_the_report_stands_alone_and_names_stay_text(comparison, tmp_path):
    comparison.save(tmp_path / "c.html")
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = texts.append
    parser.feed((tmp_path / "c.html").read_text(encoding="utf-8"))
    assert AWKWARD in texts
    assert not {"script", "link"} & {tag for tag, _ in tags}
    assert [each["src"][:15] for tag, each in tags if tag == "img"] == ["data:image/png;"] * 2


def test_markdown_and_latex_escape_names(comparison):
    table = comparison.table()
    assert r"&lt;script&gt;\$\\x\$ \| \_a\_ 50% [b\](c)" in table.markdown()
    assert r"\$\textbackslash{}x\$ \textbar{} \_a\_ 50\%" in table.latex()


def test_a_users_score_sees_only_whole_lives():
    seen = set()
    task = grnm.Task(COSTLY, episodes=22, score=lambda life: seen.add(len(life.returns)) or 1)
    found = grnm.compare(task, GOOD, baselines=[], runs=3, workers=1)
    plain = grnm.evaluate(COSTLY, GOOD, episodes=22, runs=3, greedy_episodes=5)
    assert seen == {22}
    assert found.rows()[1]["mean"] == pytest.approx(plain.greedy_scores.mean())
    assert "mean return" in str(found)


def test_a_name_that_starts_with_an_underscore_is_in_the_legend():
    found = grnm.compare(COSTLY, {"_mine": GOOD}, baselines="untuned", runs=2)
    assert [text.get_text() for text in found.plot().legends[0].texts] == ["_mine", "untuned"]


def test_a_task_from_a_notebook_goes_by_its_own_name():
    notebook = {"__name__": "__main__"}
    exec("def corridor(): pass", notebook)
    assert grnm.Task(notebook["corridor"]).name == "corridor"
    with pytest.raises(ValueError, match="control code"):
        grnm.Task(COSTLY, name="$\alpha$")


def test_the_plot_draws_each_entrys_mean_steps(comparison):
    picture = comparison.plot()
    drawn = picture.axes[0].lines[1].get_ydata()
    np.testing.assert_allclose(drawn, -comparison.results[MAZE]["good"].lengths.mean(axis=0))
    assert Image.open(io.BytesIO(picture.encoded("png"))).width == 1200


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"baselines": ["tunde"]}, "did you mean 'tuned'"),
        ({"against": "nobody"}, "unknown entry"),
        ({"tuned": [GOOD, GOOD]}, "2 settings for 1 tasks"),
        ({"tuned": {MAZE: GOOD}}, "unknown task"),
        ({"tuned": GOOD, "baselines": []}, "no effect"),
        ({"budget": 100, "baselines": "untuned"}, "no effect"),
        ({"modulators": {"tuned": GOOD}}, "appears twice"),
        ({"modulators": {"mine": [GOOD, GOOD]}}, "2 modulators for 1 tasks"),
        ({"tasks": [COSTLY, COSTLY]}, "share a name"),
        ({"modulators": {"\x1b[2J": GOOD}}, "control code"),
        ({"epsilon": 0.1}, "no effect"),
        ({"runs": 10**8}, "at most"),
    ],
)
def test_mistakes_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        grnm.compare(**{"tasks": COSTLY, "modulators": GOOD} | arguments)
