import numpy as np
import pytest

from grnm_gym.experiments.racing import race, score_all
from grnm_gym.lives.workers import Workers

SEEDS = np.arange(25)


class Scripted:
    compiled = True

    def __init__(self, score):
        self.score, self.lives = score, []

    def scores(self, candidate, seeds):
        self.lives += [(candidate, seed) for seed in seeds]
        return np.array([self.score(candidate, seed) for seed in seeds], dtype=float)


def noisy(candidate, seed):
    return candidate + np.random.default_rng([candidate, seed]).normal(0, 4)


def test_a_race_finds_the_winner_of_full_scoring_in_an_eighth_of_the_lives():
    runner = Scripted(noisy)
    raced = race(range(200), [runner], SEEDS, Workers(1))
    full = race(range(200), [Scripted(noisy)], SEEDS, Workers(1), first=25)
    assert raced.winner == full.winner == full.means.argmax()
    assert (raced.runs.min(), raced.runs[raced.winner], full.runs.min()) == (1, 25, 25)
    assert raced.runs.sum() < full.runs.sum() / 8
    assert sorted(runner.lives) == [(c, s) for c in range(200) for s in range(raced.runs[c])]
    assert raced.means[raced.winner] == pytest.approx(full.means[raced.winner])
    assert (np.diff(raced.runs[np.argsort(raced.fitness)]) >= 0).all()


def test_a_favourite_survives_an_unlucky_first_life():
    runner = Scripted(
        lambda candidate, seed: (100 if seed else -1) if candidate == 0 else candidate
    )
    assert race(range(30), [runner], SEEDS, Workers(1)).winner == 29
    assert race(range(30), [runner], SEEDS, Workers(1), favourites=[0]).winner == 0


def test_the_scale_of_a_task_does_not_matter():
    def standings(scale):
        other = Scripted(lambda candidate, seed: scale * noisy(candidate * 7 % 50, seed))
        return race(range(50), [Scripted(noisy), other], SEEDS, Workers(1)).fitness.tolist()

    assert standings(1) == standings(2**20)


def test_a_diverged_candidate_stands_last_and_identical_ones_stand_level():
    runner = Scripted(lambda candidate, seed: np.nan if candidate == 7 else candidate)
    assert race(range(10), [runner], SEEDS, Workers(1)).fitness.argmin() == 7
    late = Scripted(lambda candidate, seed: -np.inf if (candidate, seed) == (9, 20) else candidate)
    assert race(range(10), [late, runner, runner], SEEDS, Workers(1)).fitness.argsort()[1] == 9
    alike = Scripted(lambda candidate, seed: seed)
    assert len(set(race(range(30), [alike], SEEDS, Workers(1)).fitness)) == 1


@pytest.mark.parametrize("candidates", [1, 3, 40])
def test_scores_are_in_order_however_the_lives_are_split(candidates):
    runners = [Scripted(lambda c, s: 100 * c + s), Scripted(lambda c, s: -s)]
    with Workers(3) as pool:
        scores = score_all(range(candidates), runners, SEEDS, pool)
    assert (scores[:, 0] == 100 * np.arange(candidates)[:, None] + SEEDS).all()
    assert (scores[:, 1] == -SEEDS).all()
