import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence


@pytest.fixture
def rollout():
    """Step with seeded random actions, starting again at each end. Returns every result."""

    def run(env, steps=60, seed=0):
        env.action_space.seed(seed)
        results = []
        for _ in range(steps):
            results.append(env.step(env.action_space.sample()))
            if results[-1][2] or results[-1][3]:
                results.append(env.reset())
        return results

    return run


@pytest.fixture
def assert_same_steps():
    """Require two vector envs to agree exactly. Returns how many episodes terminated, truncated."""

    def compare(native, sync, steps=120, seed=5):
        assert data_equivalence(native.reset(seed=seed), sync.reset(seed=seed), exact=True)
        native.action_space.seed(seed)
        ends = np.zeros(2, int)
        for _ in range(steps):
            actions = native.action_space.sample()
            ours, theirs = native.step(actions), sync.step(actions)
            for mine, expected in zip(ours[:4], theirs[:4], strict=True):
                np.testing.assert_array_equal(mine, expected, strict=True)
            assert ours[4].keys() == theirs[4].keys()
            for key, expected in theirs[4].items():
                np.testing.assert_equal(list(ours[4][key]), list(expected))
            ends += ours[2].sum(), ours[3].sum()
            mask = ours[2] | ours[3]
            if native.autoreset_mode.name == "DISABLED" and mask.any():
                restarts = (each.reset(options={"reset_mask": mask}) for each in (native, sync))
                assert data_equivalence(*restarts, exact=True)
        return tuple(ends)

    return compare
