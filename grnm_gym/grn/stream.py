"""What a modulator remembers of the env's stream of rewards and episode ends."""

import numpy as np

from grnm_gym.compiled.jit import Record, inlined

# One per env.
EPISODE_FIELDS = [
    ("t", np.int64),  # steps in this episode, the current one included
    ("reward", np.float64),
    ("total", np.float64),
    ("counted", np.bool_),  # whether the next two are known
    ("move", np.int64),  # a number for this step's state and action
    ("next_state", np.int64),
]

# One per life, whatever the number of envs.
LIFE_FIELDS = [
    ("steps", np.float64),
    ("step_share", np.float64),  # 1 / steps
    ("episodes", np.float64),
    ("mean_length", np.float64),
    ("mean_terminated", np.float64),
    ("recent_return", np.float64),
    ("usual_return", np.float64),
    ("peak_return", np.float64),  # the highest usual return, slowly forgotten
    ("return_spread", np.float64),
    ("best_return", np.float64),
    ("worst_return", np.float64),
]

# What `mean_length` is taken to be until an episode has ended.
FIRST_LENGTH = 100.0


@inlined
def note_step(life: Record, episode: Record, reward: float) -> None:
    """Count a step."""
    life.steps += 1
    life.step_share = 1 / life.steps
    episode.t += 1
    episode.reward = reward
    episode.total += reward


@inlined
def note_move(episode: Record, state: int, action: int, next_state: int) -> None:
    """Note a step's discrete states and action."""
    episode.counted, episode.next_state = True, next_state & 0xFFFFFFF
    episode.move = ((state & 0xFFFFFFF) * 2654435761 + action) & 0xFFFFFFFF


@inlined
def close_episode(life: Record, episode: Record, terminated: bool) -> None:
    """Take a finished episode into the life's running means, each exact while it is young."""
    if episode.t == 0:
        return
    life.episodes += 1
    young, total = 1.0 / life.episodes, episode.total
    life.mean_length += max(young, 0.2) * (episode.t - life.mean_length)
    life.mean_terminated += max(young, 0.2) * (terminated - life.mean_terminated)
    if life.episodes == 1:
        life.best_return = life.worst_return = life.peak_return = total
    else:
        life.return_spread += max(young, 0.1) * (
            abs(total - life.usual_return) - life.return_spread
        )
    life.recent_return += max(young, 0.3) * (total - life.recent_return)
    life.usual_return += max(young, 0.1) * (total - life.usual_return)
    life.peak_return += 0.01 * (life.usual_return - life.peak_return)
    life.peak_return = max(life.peak_return, life.usual_return)
    life.best_return = max(life.best_return, total)
    life.worst_return = min(life.worst_return, total)
    episode.t, episode.total = 0, 0.0
