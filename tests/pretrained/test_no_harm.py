"""The default modulators do not ruin a learner that does well without them."""

import numpy as np
import pytest

import grnm_gym as grnm
from grnm_gym.experiments import statistics


@pytest.mark.parametrize("modulator", ["generic", "blackbox"])
@pytest.mark.parametrize(("family", "seed"), [("reserve", 128174136), ("wager", 128174376)])
def test_a_learner_with_long_traces_does_not_diverge_in_short_loops(modulator, family, seed):
    """With the default λ of 0.9, it does here if its rate jumps from one move to the next."""
    lives = grnm.evaluate(grnm.generated_task(family, seed), modulator, runs=10, workers=1)
    assert np.isfinite(lives.scores).all()


@pytest.mark.parametrize(
    ("task", "agent", "lam", "episodes"),
    [("FrozenLake-v1", grnm.QLearning, 0, 2000), ("CliffWalking-v1", grnm.Sarsa, 0.9, 300)],
)
def test_blackbox_leaves_a_textbook_learner_no_worse(task, agent, lam, episodes):
    settings = {"agent": agent, "lam": lam, "alpha": 0.1, "epsilon": 0.1}
    settings |= {"attributes": {"alpha": "alpha", "epsilon": "epsilon"}, "episodes": episodes}
    own, ours = (
        grnm.evaluate(
            grnm.Task(task, max_steps=200),
            each,
            runs=200,
            greedy_episodes=20,
            workers=1,
            **settings,
        )
        for each in (grnm.Fixed(), "blackbox")
    )
    assert ours.mean > own.mean
    assert statistics.difference(ours.greedy_scores, own.greedy_scores).high >= 0
