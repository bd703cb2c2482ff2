"""Genomes, outputs, baselines and the modulator's file."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import grnm_gym as grnm
from grnm_gym import Genome, Output, checks
from grnm_gym.grn.driver import Driver
from grnm_gym.grn.loading import resolve
from grnm_gym.pretrained import shipped

SAMPLE = Path(__file__).parents[1] / "samples" / "modulator.json"
PROTEIN = (3, 9, 20)


def test_the_saved_sample_still_loads_and_means_the_same():
    modulator = grnm.load(SAMPLE)
    assert modulator.signals == ("constant", "lateness", "crowding")
    assert modulator.outputs[1] == Output("heat", 0.1, 10, "log", relative=True)
    assert modulator.genome.regulators == ((4.5, 10, 22),)
    assert modulator.provenance == {"note": "a sample for the tests, with α in its text"}
    regulator = Driver(modulator)
    regulator.supply("crowding", 0.25)
    assert regulator.step(-1.0, False, False) == pytest.approx([0.0258313, 0.480949], rel=1e-5)


def test_a_file_round_trips_exactly(random_modulator, tmp_path):
    made = random_modulator("scale-free", ["lam", Output("heat", -1, 2, "cubic")])
    modulator = grnm.Modulator(made.genome, made.signals, made.outputs, {"seed": 1})
    modulator.save(tmp_path / "new" / "m.JSON")
    loaded = grnm.load(str(tmp_path / "new" / "m.JSON"))
    assert loaded == modulator == pickle.loads(pickle.dumps(modulator))
    assert hash(loaded) == hash(modulator) and loaded.provenance == {"seed": 1}
    assert json.loads((tmp_path / "new" / "m.JSON").read_text()) == modulator.to_dict()
    np.testing.assert_array_equal(loaded.weights, modulator.weights)


def test_provenance_may_hold_numpy_values(random_modulator):
    provenance = {"score": np.float64(1.5), "seeds": np.arange(2), "folder": Path("runs")}
    modulator = grnm.Modulator(random_modulator("paper", "paper").genome, provenance=provenance)
    assert modulator.to_dict()["provenance"] == {"score": 1.5, "seeds": [0, 1], "folder": "runs"}


def test_a_file_saved_by_notepad_is_read(tmp_path):
    text = SAMPLE.read_text(encoding="utf-8").replace("\n", "\r\n")
    (tmp_path / "m.json").write_bytes(text.encode("utf-8-sig"))
    assert grnm.load(tmp_path / "m.json") == grnm.load(SAMPLE)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"version": 1', '"version": 3', "newer grnm-gym"),
        ("grnm-modulator", "grnm-agent", "lacks"),
        ('"beta"', '"betta"', "betta"),
        ('"delta": 0.5', '"delta": 0', "delta must be above 0"),
        ('"delta": 0.5', '"delta": NaN', "malformed"),
        ('"delta": 0.5', '"delta": "0.5"', r"genome\.delta"),
        ("4.5", "32", "from 0 to 31"),
        ('"log"', '"logg"', "did you mean 'log'"),
        ('"lateness",', "", "3 inputs for 2 signals"),
        ("}", "", "malformed|truncated"),
    ],
)
def test_a_damaged_file_is_named_with_the_cause(tmp_path, old, new, cause):
    (tmp_path / "m.json").write_text(SAMPLE.read_text("utf-8").replace(old, new), "utf-8")
    with pytest.raises(ValueError, match=rf"m\.json is not a valid modulator file: .*({cause})"):
        grnm.load(tmp_path / "m.json")


def test_any_damage_gives_a_modulator_that_works_or_a_clear_error(damaged, tmp_path):
    path, content = tmp_path / "m.json", SAMPLE.read_bytes()
    edits = damaged(json.loads(content)).map(lambda document: json.dumps(document).encode())
    splices = st.builds(
        lambda at, cut, junk: content[:at] + junk + content[at + cut :],
        st.integers(0, len(content)),
        st.integers(0, 9),
        st.binary(max_size=3),
    )

    @settings(max_examples=500, derandomize=True, deadline=None, database=None)
    @given(edits | splices)
    def check(text):
        path.write_bytes(text)
        try:
            modulator = grnm.load(path)
        except ValueError as error:
            assert "m.json is not" in str(error)
            return
        values = Driver(modulator).step(-1.0, False, False)
        assert all(o.low <= v <= o.high for o, v in zip(modulator.outputs, values, strict=True))

    check()


def test_files_past_the_limits_are_refused(tmp_path):
    document = json.loads(SAMPLE.read_bytes())
    document["genome"]["regulators"] *= checks.MAX_PROTEINS
    (tmp_path / "wide.json").write_text(json.dumps(document))
    (tmp_path / "deep.json").write_text("[" * 100_000)
    with (tmp_path / "long.json").open("wb") as stream:
        stream.truncate(checks.MAX_FILE_BYTES + 1)
    for name, cause in [
        ("wide", "proteins must be at most"),
        ("deep", "deeply"),
        ("long", "limit"),
    ]:
        with pytest.raises(ValueError, match=cause):
            grnm.load(tmp_path / f"{name}.json")


def test_shipped_names_load_and_tell_their_version():
    for name, path in shipped().items():
        assert grnm.load(name).name == path.stem
    with pytest.raises(ValueError, match=r"unknown modulator 'mine'.*ends in \.json"):
        grnm.load("mine")
    with pytest.raises(FileNotFoundError, match=r"mine\.json"):
        grnm.load("mine.json")


def test_every_kind_of_candidate_has_a_plain_form(random_modulator):
    decay = grnm.Decay(grnm.Fixed(lam=1), grnm.Fixed(lam=0.5), np.int64(3))
    linear = grnm.LinearMap([[0.1, 0.2]], ["constant", "mine"], [Output("heat", 1, 2, "log")])
    for candidate in (random_modulator(), grnm.Fixed(np.float32(0.5)), decay, linear):
        plain = candidate.to_dict(provenance=False)
        again = resolve(json.loads(json.dumps(plain)))
        assert type(again) is type(candidate) and again.to_dict(provenance=False) == plain


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: Genome([], [PROTEIN]), "number of inputs"),
        (lambda: Genome([(1, 2)], [PROTEIN]), "tag, enhancer, inhibitor"),
        (lambda: Genome([PROTEIN], [(0, 0, float("nan"))]), "each of the outputs"),
        (lambda: Genome([PROTEIN], [PROTEIN], beta=-1), "beta"),
        (lambda: Genome([PROTEIN], [PROTEIN], delta=float("inf")), "delta must be finite"),
        (lambda: grnm.Modulator(Genome([PROTEIN] * 3, [PROTEIN] * 3)), "a normaliser, then"),
        (lambda: grnm.Modulator(Genome([PROTEIN], [PROTEIN] * 4), "papr"), "did you mean 'paper'"),
        (lambda: Output("gamma", 0, 1.5), "between 0 and 1"),
        (lambda: Output("heat", 2, 1), "above high"),
        (lambda: Output("heat", 0, 1, "log"), "above 0"),
        (lambda: Output("heat", -1, 1, relative=True), "low of output"),
        (lambda: grnm.Fixed(epsilon=-0.1), "epsilon must be between"),
        (lambda: grnm.Decay(grnm.Fixed(0.5), grnm.Fixed(lam=0.5), 1), "same parameters"),
        (lambda: grnm.LinearMap(np.zeros((4, 3))), "shape"),
        (lambda: grnm.LinearMap([[np.nan]], ["constant"], ["alpha"]), "finite"),
    ],
)
def test_bad_parts_are_named(build, cause):
    with pytest.raises(ValueError, match=cause):
        build()
