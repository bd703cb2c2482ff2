"""The entries from a linear agent's Python methods into the rules in `td`."""

import numpy as np

from grnm_gym.agents.linear import td, traces
from grnm_gym.agents.linear.features import encode
from grnm_gym.agents.linear.observations import Flat
from grnm_gym.agents.linear.traces import Weights
from grnm_gym.compiled.jit import on_stack


def find_features(
    coder: np.ndarray, shares: np.ndarray, observation: Flat, active: np.ndarray
) -> None:
    encode(coder[0], shares, observation, active)


def agent_allow(learner: np.ndarray, mask: np.ndarray) -> None:
    td.allow(learner[0], mask)


def agent_act(
    learner: np.ndarray,
    table: Weights,
    readings: np.ndarray,
    coder: np.ndarray,
    shares: np.ndarray,
    observation: Flat,
    exploration: tuple[float, float],
) -> int:
    learner[0].epsilon, learner[0].bonus = exploration
    return td.act(learner[0], table, readings[0], coder[0], shares, observation)


def agent_predict(
    learners: np.ndarray,
    table: Weights,
    readings: np.ndarray,
    coders: np.ndarray,
    shares: np.ndarray,
    stream: np.ndarray,
    epsilon: float,
    observations: np.ndarray,
    masks: np.ndarray,
    values: np.ndarray,
    actions: np.ndarray,
) -> None:
    learner = on_stack(learners[0])  # a copy
    learner.stream, learner.epsilon, learner.bonus = stream[0], epsilon, 0.0
    for row in range(len(observations)):
        encode(coders[0], shares, observations[row], learner.active)
        td.allow(learner, masks[row])
        td.appraise(learner, table, learner.active)
        actions[row] = td.choose(learner)
        for action in range(learner.actions):
            values[row, action] = learner.values[action]
    stream[0] = learner.stream


def agent_foresee(
    learners: np.ndarray,
    table: Weights,
    readings: np.ndarray,
    coders: np.ndarray,
    shares: np.ndarray,
    gamma: float,
    here: Flat,
    action: int,
    reward: float,
    there: Flat,
    terminated: bool,
) -> None:
    learner = on_stack(learners[0])  # a copy
    learner.gamma, learner.action = gamma, action
    encode(coders[0], shares, here, learner.active)
    td.look(learner, table, coders[0], shares, there, terminated)
    td.foresee(learner, table, readings[0], reward, terminated)


def agent_learn(
    learners: np.ndarray,
    table: Weights,
    all_readings: np.ndarray,
    coders: np.ndarray,
    shares: np.ndarray,
    parameters: tuple[float, ...],
    here: Flat,
    continues: bool,
    action: int,
    reward: float,
    there: Flat,
    terminated: bool,
    truncated: bool,
) -> tuple[int, float]:
    learner, readings, coder = learners[0], all_readings[0], coders[0]
    learner.alpha, learner.gamma, learner.lam, learner.epsilon = parameters[:4]
    learner.bonus, learner.averaging, learner.centring, learner.optimism = parameters[4:]
    # Q(λ) kept its traces for the action that it chose. Any other may not be greedy.
    if not continues or (learner.method == td.Q_LEARNING and action != learner.action):
        traces.decay(learner, table, readings, 0.0)
    encode(coder, shares, here, learner.active)
    learner.action = action
    td.look(learner, table, coder, shares, there, terminated)
    planned = td.learn(learner, table, readings, reward, terminated, truncated)
    return planned, readings.td_error
