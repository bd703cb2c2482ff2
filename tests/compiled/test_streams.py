import numba
import numpy as np
from scipy import stats

from grnm_gym.compiled.jit import records
from grnm_gym.compiled.streams import (
    AGENT_STREAM,
    ENV_STREAM,
    STREAM,
    below,
    random,
    seed_stream,
    uniform,
)


@numba.njit
def draws(owners, count):
    values = np.empty((len(owners), count))
    for row, column in np.ndindex(values.shape):
        values[row, column] = random(owners[row])
    return values


@numba.njit
def seed_all(owners, purpose):
    for seed in range(len(owners)):
        seed_stream(owners[seed], np.uint64(seed), purpose)


def seeded(count, purpose=ENV_STREAM):
    owners = records([STREAM], count)
    seed_all(owners, purpose)
    return owners


def test_the_stream_is_splitmix64():
    owners = records([STREAM])
    owners["stream"] = 1234567
    # The generator's widely published first outputs for this state.
    known = [6457827717110365317, 3203168211198807973, 9817491932198370423]
    assert draws(owners, 3)[0].tolist() == [(word >> 11) / 2**53 for word in known]


def test_draws_are_distributed_as_numpys_and_follow_no_pattern():
    values = draws(seeded(1), 100_000)[0]
    assert stats.ks_2samp(values, np.random.default_rng(0).random(100_000)).pvalue > 1e-3
    pairs = np.histogram2d(values[::2], values[1::2], 16, [[0, 1], [0, 1]])[0]
    assert stats.chisquare(pairs.ravel()).pvalue > 1e-3


def test_neighbouring_seeds_and_the_two_purposes_share_nothing():
    env, agent = (draws(seeded(5000, purpose), 20) for purpose in (ENV_STREAM, AGENT_STREAM))
    assert len(np.unique([env, agent])) == 2 * env.size
    assert stats.kstest(env[:, 0], "uniform").pvalue > 1e-3
    assert stats.pearsonr(env[:-1, 0], env[1:, 0]).pvalue > 1e-3
    assert stats.pearsonr(env[:, 0], agent[:, 0]).pvalue > 1e-3


def test_uniform_and_below_scale_the_same_draws():
    @numba.njit
    def scaled(owners):
        return [(uniform(owners[0], -2.0, 6.0), below(owners[0], 7)) for _ in range(500)]

    plain = draws(seeded(1), 1000).reshape(500, 2)
    expected = np.column_stack([-2 + 8 * plain[:, 0], np.floor(7 * plain[:, 1])])
    np.testing.assert_array_equal(scaled(seeded(1)), expected)
