from types import SimpleNamespace

import pytest
from gymnasium import spaces


@pytest.fixture(scope="session")
def env_with():
    """All that an agent needs of an env: its spaces."""

    def make(observations, actions=3):
        actions = spaces.Discrete(actions) if isinstance(actions, int) else actions
        return SimpleNamespace(observation_space=observations, action_space=actions)

    return make
