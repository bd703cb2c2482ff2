"""SB3's arguments: which of them we take, and what values they may have."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from gymnasium import spaces

from grnm_gym import checks
from grnm_gym.agents.neural.matrices import RELU, TANH

# A number, or a function of the share of the life that remains, which falls from 1 to 0.
Schedule = float | Callable[[float], float]
SCHEDULED = ("learning_rate", "clip_range", "clip_range_vf")
ACTIVATIONS = {"Tanh": TANH, "ReLU": RELU}

_UNSUPPORTED = (
    "policy use_sde sde_sample_freq rollout_buffer_class rollout_buffer_kwargs replay_buffer_class "
    "replay_buffer_kwargs optimize_memory_usage n_steps stats_window_size tensorboard_log verbose "
    "device callback log_interval tb_log_name progress_bar features_extractor_class "
    "features_extractor_kwargs share_features_extractor normalize_images optimizer_class "
    "optimizer_kwargs full_std use_expln squash_output training epsilon norm_obs_keys"
)


def _optional(name: str, value: object) -> float:
    return math.inf if value is None else checks.real(name, value, 0)


def _frequency(name: str, value: Any) -> int:
    if isinstance(value, tuple | list) and len(value) == 2:
        if value[1] != "step":
            raise ValueError(f"{name} can only be counted in steps, not as {value!r}")
        value = value[0]
    return _count(name, value)


def _norm(name: str, value: object) -> float:
    return math.inf if value in (None, math.inf) else checks.positive(name, value)


_share = partial(checks.real, low=0, high=1)
_size = partial(checks.real, low=0)
_count = partial(checks.whole, high=2**40)

# The settings that may be changed at any time, each with its check.
LIVE: dict[str, Callable[[str, Any], Any]] = {
    "learning_rate": _size,
    "gamma": _share,
    "max_grad_norm": _norm,
    "n_steps": _count,
    "gae_lambda": _share,
    "ent_coef": checks.real,
    "vf_coef": _size,
    "normalize_advantage": checks.flag,
    "batch_size": partial(checks.whole, high=2**22),
    "n_epochs": _count,
    "clip_range": _size,
    "clip_range_vf": _optional,
    "target_kl": _optional,
    "learning_starts": partial(_count, low=0),
    "tau": _share,
    "train_freq": _frequency,
    "gradient_steps": partial(_count, low=-1),
    "target_update_interval": _count,
    "exploration_fraction": _size,
    "exploration_initial_eps": _share,
    "exploration_final_eps": _share,
}
# Those that are fixed when the learner is built.
FIXED: dict[str, Callable[[str, Any], Any]] = {
    "n_envs": partial(checks.whole, high=checks.MAX_NEURAL_ENVS),
    "buffer_size": _count,
    "use_rms_prop": checks.flag,
    "rms_prop_eps": checks.positive,
}


def refuse_others(kind: str, given: Iterable[str], known: Iterable[str]) -> None:
    """Raise for the first name that is not known."""
    names = list(known)
    for name in given:
        if name not in names and name in _UNSUPPORTED.split():
            raise ValueError(f"the {kind} {name!r} is SB3's alone, and is not supported here")
        checks.one_of(kind, name, names)


def policy_settings(given: Mapping[str, Any] | None, actor_critic: bool) -> dict[str, Any]:
    """`policy_kwargs` in full, as JSON values."""
    defaults: dict[str, Any] = {"net_arch": None, "activation_fn": "ReLU"}
    if actor_critic:
        defaults |= {"activation_fn": "Tanh", "ortho_init": True, "log_std_init": 0.0}
    if not isinstance(given, Mapping | None):
        raise TypeError(f"policy_kwargs must be a dict, not {given!r}")
    refuse_others("key of policy_kwargs", given or {}, defaults)
    policy = defaults | dict(given or {})
    name = getattr(policy["activation_fn"], "__name__", policy["activation_fn"])
    spelled = {each.lower(): each for each in ACTIVATIONS}.get(str(name).lower(), name)
    policy["activation_fn"] = checks.one_of("activation_fn", spelled, ACTIVATIONS)
    widths = [64, 64] if policy["net_arch"] is None else policy["net_arch"]
    if not actor_critic:
        return policy | {"net_arch": _widths(widths)}
    widths = widths if isinstance(widths, Mapping) else {"pi": widths, "vf": widths}
    refuse_others("key of net_arch", widths, ["pi", "vf"])
    return policy | {
        "net_arch": {part: _widths(widths.get(part, [])) for part in ("pi", "vf")},
        "ortho_init": checks.flag("ortho_init", policy["ortho_init"]),
        "log_std_init": checks.real("log_std_init", policy["log_std_init"], -20, 20),
    }


def normalizing(given: bool | Mapping[str, Any], observation_space: Any) -> dict[str, Any]:
    """`normalize` in full, as arguments of `VecNormalize`."""
    on = isinstance(given, Mapping) or checks.flag("normalize", given)
    box = isinstance(observation_space, spaces.Box)
    full = {"norm_obs": on and box, "norm_reward": on, "clip_obs": 10.0, "clip_reward": 10.0}
    if isinstance(given, Mapping):
        refuse_others("key of normalize", given, full)
        for name, value in given.items():
            full[name] = (checks.flag if name.startswith("norm") else checks.positive)(name, value)
    if full["norm_obs"] and not box:
        raise ValueError(f"norm_obs needs a Box of observations, not {observation_space}")
    return full


def space_fields(observations: Any, actions: Any) -> dict[str, int]:
    """What the learner's record holds of its spaces."""
    for name, space in {"observation": observations, "action": actions}.items():
        if not isinstance(space, spaces.Box | spaces.Discrete):
            hint = "; see gym.wrappers.FlattenObservation" if space is observations else ""
            raise TypeError(f"the {name} space must be a Box or Discrete, not {space}{hint}")
    if len(observations.shape) == 3 and observations.dtype == "uint8":
        raise TypeError(f"images are not supported, and the observation space is {observations}")
    if isinstance(actions, spaces.Box) and actions.dtype.kind != "f":
        raise TypeError(f"a Box of actions must be of floats, not {actions}")
    observed, controls = math.prod(observations.shape), math.prod(actions.shape)
    fields = {
        "observed": checks.whole(
            "an observation's size", observed, 1, checks.MAX_NEURAL_OBSERVATION
        ),
        "controls": checks.whole("an action's size", controls, 1, checks.MAX_NEURAL_CONTROLS),
    }
    if isinstance(observations, spaces.Discrete):
        count = checks.whole("the number of states", observations.n, 1, checks.MAX_NEURAL_STATES)
        fields |= {"states": count, "first_state": _start(observations)}
    if isinstance(actions, spaces.Discrete):
        count = checks.whole("the number of actions", actions.n, 1, checks.MAX_ACTIONS)
        fields |= {"choices": count, "first_choice": _start(actions)}
    return fields


def _start(space: spaces.Discrete) -> int:
    """Whole numbers this small are exact as float32."""
    return checks.whole("the start of a Discrete space", space.start, -(2**23), 2**23)


def _widths(given: Any) -> list[int]:
    if not isinstance(given, Sequence) or isinstance(given, str):
        raise TypeError(f"net_arch must be a list of widths, not {given!r}")
    checks.whole("the number of layers in net_arch", len(given), 0, checks.MAX_NEURAL_LAYERS)
    return [checks.whole("a width in net_arch", each, 1, checks.MAX_NEURAL_WIDTH) for each in given]
