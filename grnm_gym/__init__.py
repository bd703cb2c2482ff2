"""Evolved gene regulatory networks that set a reinforcement learner's parameters on every step.

Importing the package registers its envs under `grnm/`. Everything else loads on first use, so
that the import costs little more than Gymnasium's own.
"""

from types import LazyImportType

from grnm_gym.envs.catalogue import register_envs
lazy from grnm_gym.agents.linear.agent import ExpectedSarsa as ExpectedSarsa
lazy from grnm_gym.agents.linear.agent import LinearAgent as LinearAgent
lazy from grnm_gym.agents.linear.agent import QLearning as QLearning
lazy from grnm_gym.agents.linear.agent import Sarsa as Sarsa
lazy from grnm_gym.agents.neural.algorithms import A2C as A2C
lazy from grnm_gym.agents.neural.algorithms import DQN as DQN
lazy from grnm_gym.agents.neural.algorithms import PPO as PPO
lazy from grnm_gym.agents.spiking.agent import SpikingAgent as SpikingAgent
lazy from grnm_gym.agents.spiking.architecture import Architecture as Architecture
lazy from grnm_gym.agents.spiking.architecture import Pathway as Pathway
lazy from grnm_gym.agents.spiking.design import SpikingDesign as SpikingDesign
lazy from grnm_gym.agents.training import Agent as Agent
lazy from grnm_gym.agents.training import History as History
lazy from grnm_gym.agents.training import train as train
lazy from grnm_gym.checks import DivergenceError as DivergenceError
lazy from grnm_gym.envs.base import CompiledEnv as CompiledEnv
lazy from grnm_gym.envs.catalogue import Protocol as Protocol
lazy from grnm_gym.envs.dynamics import Dynamics as Dynamics
lazy from grnm_gym.envs.vector import CompiledVectorEnv as CompiledVectorEnv
lazy from grnm_gym.experiments.compare import compare as compare
lazy from grnm_gym.experiments.comparison_results import Comparison as Comparison
lazy from grnm_gym.experiments.evaluate import evaluate as evaluate
lazy from grnm_gym.experiments.evolve import evolve as evolve
lazy from grnm_gym.experiments.evolve_spiking import evolve_spiking as evolve_spiking
lazy from grnm_gym.experiments.explain import explain as explain
lazy from grnm_gym.experiments.show import show as show
lazy from grnm_gym.experiments.tune import tune as tune
lazy from grnm_gym.experiments.tune import tune_decay as tune_decay
lazy from grnm_gym.grn.baselines import Decay as Decay
lazy from grnm_gym.grn.baselines import Fixed as Fixed
lazy from grnm_gym.grn.baselines import LinearMap as LinearMap
lazy from grnm_gym.grn.genome import Genome as Genome
lazy from grnm_gym.grn.loading import load as load
lazy from grnm_gym.grn.modulator import Modulator as Modulator
lazy from grnm_gym.grn.network import GRN as GRN
lazy from grnm_gym.grn.outputs import Output as Output
lazy from grnm_gym.lives.result import Result as Result
lazy from grnm_gym.lives.spiking.population import Habitat as Habitat
lazy from grnm_gym.lives.spiking.population import evaluate_spiking as evaluate_spiking
lazy from grnm_gym.lives.tables import tabular_task as tabular_task
lazy from grnm_gym.lives.task import Task as Task
lazy from grnm_gym.optimizers.cmaes import CMAES as CMAES
lazy from grnm_gym.optimizers.grneat.optimizer import GRNEAT as GRNEAT
lazy from grnm_gym.reports.plots.spiking import plot_spikes as plot_spikes
lazy from grnm_gym.studies.general.tasks import generated_task as generated_task
lazy from grnm_gym.studies.reproduce import reproduce as reproduce
lazy from grnm_gym.wrappers.any_loop import UpdateModulation as UpdateModulation
lazy from grnm_gym.wrappers.attachment import Transition as Transition
lazy from grnm_gym.wrappers.neural_modulation import NeuralModulation as NeuralModulation
lazy from grnm_gym.wrappers.neuromodulation import Neuromodulation as Neuromodulation
lazy from grnm_gym.wrappers.vector import VectorNeuromodulation as VectorNeuromodulation

__version__ = "0.3.0"
__all__ = [name for name, value in globals().copy().items() if type(value) is LazyImportType]

register_envs()
