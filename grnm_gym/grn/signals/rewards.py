"""Signals of what rewards are like."""

from grnm_gym.compiled.jit import Record, inlined
from grnm_gym.compiled.trig import clip
from grnm_gym.grn.signals.base import share, signal, squashed, toward, usual


@inlined
def _mostly(share: float) -> float:
    return clip(5 * share - 2.5, 0.0, 1.0)


@signal(life=["cost_share"])
def costly(life: Record, episode: Record, readings: Record) -> float:
    """1 while most steps cost something, which drives a learner to untried actions; else 0."""
    life.cost_share = usual(life, life.cost_share, 1.0 * (episode.reward < 0), 0.002)
    return _mostly(life.cost_share)


@signal(life=["unfree_share"])
def free(life: Record, episode: Record, readings: Record) -> float:
    """1 - `costly`."""
    life.unfree_share = usual(life, life.unfree_share, 1.0 * (episode.reward < 0), 0.002)
    return 1 - _mostly(life.unfree_share)


@signal(life=["first_seen", "has_differed"])
def all_equal(life: Record, episode: Record, readings: Record) -> float:
    """1 while every reward so far has been the same; else 0."""
    life.first_seen = episode.reward if life.steps == 1 else life.first_seen
    life.has_differed = max(life.has_differed, 1.0 * (episode.reward != life.first_seen))
    return 1 - life.has_differed


@signal(life=["origin", "lowest_excess", "highest_excess", "usual_excess"])
def headroom(life: Record, episode: Record, readings: Record) -> float:
    """How far the mean reward lies below the best: near 0 with rare losses, 1 with rare prizes."""
    life.origin = episode.reward if life.steps == 1 else life.origin
    excess = episode.reward - life.origin  # so that an offset does not even change the rounding
    life.lowest_excess = min(life.lowest_excess, excess)
    life.highest_excess = max(life.highest_excess, excess)
    life.usual_excess = usual(life, life.usual_excess, excess, 0.002)
    span = life.highest_excess - life.lowest_excess
    return (life.highest_excess - life.usual_excess) / span if span > 0 else 0.0


@signal(life=["mean_reward", "reward_size"])
def reward_sign(life: Record, episode: Record, readings: Record) -> float:
    """Mean reward over mean |reward|: 0 when all rewards are costs, 1 when all are gains."""
    life.mean_reward = toward(life.mean_reward, episode.reward, 0.001)
    life.reward_size = toward(life.reward_size, abs(episode.reward), 0.001)
    return share(life.mean_reward + life.reward_size, 2 * life.reward_size)


@signal(life=["rewarded_share"])
def reward_density(life: Record, episode: Record, readings: Record) -> float:
    """The share of recent steps whose reward was not 0."""
    rewarded = 1.0 if episode.reward else 0.0
    life.rewarded_share = usual(life, life.rewarded_share, rewarded, 0.002)
    return life.rewarded_share


@signal(life=["lowest_reward", "highest_reward"])
def reward_level(life: Record, episode: Record, readings: Record) -> float:
    """This step's reward, from 0 at the lowest of the life so far to 1 at the highest."""
    if life.steps == 1:
        life.lowest_reward = life.highest_reward = episode.reward
    life.lowest_reward = min(life.lowest_reward, episode.reward)
    life.highest_reward = max(life.highest_reward, episode.reward)
    return share(episode.reward - life.lowest_reward, life.highest_reward - life.lowest_reward)


@signal(life=["usual_payoff"])
def payoff(life: Record, episode: Record, readings: Record) -> float:
    """This step's reward against the usual size: toward 0 for a great cost, 1 for a great gain."""
    life.usual_payoff = usual(life, life.usual_payoff, abs(episode.reward), 0.005)
    return squashed(episode.reward, life.usual_payoff)


@signal(life=["usual_size", "largest_size"])
def evenness(life: Record, episode: Record, readings: Record) -> float:
    """The usual size of a reward over the largest: near 0 where rare events outweigh the rest."""
    life.usual_size = usual(life, life.usual_size, abs(episode.reward), 0.005)
    life.largest_size = max(life.largest_size, abs(episode.reward))
    return life.usual_size / life.largest_size if life.largest_size > 0 else 0.0


@signal(life=["wait", "usual_wait", "gains"])
def drought(life: Record, episode: Record, readings: Record) -> float:
    """How overdue a positive reward is, against the usual wait for one. 1 before the first."""
    life.wait += 1
    overdue = life.wait / (life.wait + 2 * life.usual_wait)
    if episode.reward > 0:
        life.gains += 1
        life.usual_wait = toward(life.usual_wait, life.wait, max(0.1, 1 / life.gains))
        life.wait = 0.0
    return overdue * overdue
