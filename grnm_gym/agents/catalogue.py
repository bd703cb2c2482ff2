"""The one list of our learners. The runner and the command line know them from here."""

from grnm_gym.agents.linear.agent import ExpectedSarsa, QLearning, Sarsa
from grnm_gym.agents.neural.algorithms import A2C, DQN, PPO

LEARNERS = {each.__name__: each for each in (Sarsa, QLearning, ExpectedSarsa, PPO, A2C, DQN)}
