import pytest

from grnm_gym.lives.seeds import PURPOSES, run_seeds


def test_purposes_never_share_a_seed_and_all_fit_31_bits():
    streams = [run_seeds(seed, 1000, purpose) for purpose in PURPOSES for seed in (0, 2**64 - 1)]
    seeds = [seed for stream in streams for seed in stream.tolist()]
    assert len(set(seeds)) == len(seeds)
    assert min(seeds) >= 0
    assert max(seeds) < 2**31


def test_any_stretch_of_a_stream_can_be_asked_for():
    assert run_seeds(3, 5, "evolve", start=10).tolist() == run_seeds(3, 15, "evolve")[10:].tolist()


def test_an_unknown_purpose_is_refused():
    with pytest.raises(ValueError, match="did you mean 'evaluate'"):
        run_seeds(0, 1, "evalute")
