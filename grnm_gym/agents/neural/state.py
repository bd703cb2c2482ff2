"""The records that a neural learner's rules work on."""

import numpy as np

from grnm_gym.agents.neural.layout import CHUNK
from grnm_gym.checks import MAX_ACTIONS, MAX_NEURAL_CONTROLS, MAX_NEURAL_OBSERVATION
from grnm_gym.compiled.streams import STREAM


def _fields(kind: type, names: str, *shape: int) -> list[tuple[str, type, tuple[int, ...]]]:
    return [(name, kind, shape) for name in names.split()]


LEARNER = np.dtype(
    [
        STREAM,
        # Settings, under SB3's names. Rules read them anew each time. None is stored as infinity.
        *_fields(np.float64, "learning_rate gamma max_grad_norm gae_lambda ent_coef vf_coef"),
        *_fields(np.float64, "clip_range clip_range_vf target_kl tau exploration_fraction"),
        *_fields(np.float64, "exploration_initial_eps exploration_final_eps clip_obs clip_reward"),
        *_fields(np.int64, "n_steps batch_size n_epochs buffer_size learning_starts train_freq"),
        *_fields(np.int64, "gradient_steps target_update_interval"),
        *_fields(np.bool_, "normalize_advantage use_rms_prop norm_obs norm_reward"),
        ("return_gamma", np.float64),  # the normaliser's, which no modulator moves, as in SB3
        ("proximal", np.bool_),  # PPO, and not A2C
        ("epsilon", np.float64),  # the optimizer's
        # The spaces. `states` and `choices` are the sizes of `Discrete` ones, and 0 for a `Box`.
        *_fields(np.int64, "observed states first_state controls choices first_choice"),
        # See `Layout`. `critic` is that network's first layer.
        *_fields(np.int64, "size log_std critic"),
        # The life so far. `rounds` counts steps of all envs together.
        *_fields(np.int64, "steps episodes rounds descents"),
        *_fields(np.float64, "progress exploration_rate"),
        ("diverged", np.bool_),
        # What this run is to do.
        *_fields(np.int64, "step_budget episode_budget pause_at"),
        *_fields(np.bool_, "learning deterministic whole_rollouts"),
        # Where the loop stands.
        *_fields(np.int64, "phase effort logged collected wanted"),
        *_fields(np.int64, "stored position samples epoch cursor"),
        # Sums over the last epoch, and the number of their terms.
        *_fields(np.float64, "approx_kl entropy value_loss terms"),
        # The running moments of discounted returns and of observations.
        *_fields(np.float64, "return_count return_mean return_var obs_count"),
        *_fields(np.float64, "obs_mean obs_var obs_scale", MAX_NEURAL_OBSERVATION),
        *_fields(np.float64, "low high precision", MAX_NEURAL_CONTROLS),
        *_fields(np.float64, "chances", MAX_ACTIONS),
        *_fields(np.float64, "targets", CHUNK),
    ],
    align=True,
)

# A stored step. Its row of the table holds the observation, the action and, for DQN, what followed.
STEP = np.dtype(
    [
        *_fields(np.float32, "reward log_prob value next_value advantage"),
        ("raw_reward", np.float32),  # as the env gave it
        *_fields(np.bool_, "terminated truncated skipped"),
    ],
    align=True,
)

EPISODE = np.dtype([("total", np.float64), ("length", np.int64), ("end", np.int64)])
