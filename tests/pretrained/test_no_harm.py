"""The default modulators do not ruin a learner that does well without them."""

import numpy as np
import pytest

import grnm_gym as grnm


@pytest.mark.parametrize("modulator", ["generic", "blackbox"])
@pytest.mark.parametrize(("family", "seed"), [("reserve", 128174136), ("wager", 128174376)])
def test_a_learner_with_long_traces_does_not_diverge_in_short_loops(modulator, family, seed):
    """With the default λ of 0.9, it does here if its rate jumps from one move to the next."""
    lives = grnm.evaluate(grnm.generated_task(family, seed), modulator, runs=10, workers=1)
    assert np.isfinite(lives.scores).all()
