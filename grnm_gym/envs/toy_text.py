"""Gymnasium's FrozenLake, Taxi and CliffWalking, compiled from their tables of transitions."""

import inspect
from typing import Any

import numpy as np
from gymnasium import spaces

from grnm_gym.compiled.streams import pcg_from
from grnm_gym.envs.tabular import TabularEnv, outcomes_of

# For each class, the options that act through its table alone.
_OPTIONS = {
    "gymnasium.envs.toy_text.frozen_lake:FrozenLakeEnv": {
        *("desc", "map_name", "is_slippery", "success_rate", "reward_schedule")
    },
    "gymnasium.envs.toy_text.taxi:TaxiEnv": {"is_rainy", "rainy_probability"},
    "gymnasium.envs.toy_text.cliffwalking:CliffWalkingEnv": {"is_slippery"},
}
# The values at which other options change no episode.
_HARMLESS: dict[str, Any] = {
    "render_mode": (None, "ansi", "rgb_array"),
    "fickle_passenger": (False,),
}


class ToyText(TabularEnv):
    """A copy of one of these envs for the compiled loop, where it draws what the original would."""

    def __init__(self, original: Any) -> None:
        states, actions = int(original.observation_space.n), int(original.action_space.n)
        outcomes = outcomes_of(states, actions, lambda state, action: original.P[state][action])
        mask = getattr(original, "action_mask", None)
        allowed = mask and np.array([mask(state) for state in range(states)])
        super().__init__(outcomes, original.initial_state_distrib, None, allowed=allowed)

    def first_states(self, seeds: np.ndarray) -> np.ndarray:
        states = np.repeat(self.states, len(seeds))
        states["like_numpy"] = True
        states["pcg"] = np.reshape([pcg_from(seed) for seed in seeds.tolist()], (-1, 4))
        return states


def compiled_copy(core: Any) -> ToyText | None:
    """A copy of an unwrapped env that `gym.make` has just made, if none of it would be lost."""
    kind, spec = type(core), core.spec
    entry = f"{kind.__module__}:{kind.__qualname__}"
    if entry not in _OPTIONS or spec is None or spec.entry_point not in (entry, kind):
        return None
    others = spec.kwargs.keys() - _OPTIONS[entry]
    if not all(spec.kwargs[name] in _HARMLESS.get(name, ()) for name in others):
        return None
    if spec.kwargs.get("desc") is None and spec.kwargs.get("map_name", "") is None:
        return None  # each env draws a map of its own
    methods = (getattr(core, name, core.step) for name in ("step", "reset", "action_mask"))
    files = {getattr(getattr(method, "__code__", None), "co_filename", "") for method in methods}
    if files != {inspect.getfile(kind)} or core.observation_space != spaces.Discrete(len(core.P)):
        return None  # someone has patched it
    try:
        return ToyText(core)
    except ValueError:  # Gymnasium accepts some tables that we refuse, such as negative chances
        return None
