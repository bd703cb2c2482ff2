"""The public names. `lazy_loader` reads this list, and imports each on its first use."""

from .agents.linear.agent import ExpectedSarsa as ExpectedSarsa
from .agents.linear.agent import LinearAgent as LinearAgent
from .agents.linear.agent import QLearning as QLearning
from .agents.linear.agent import Sarsa as Sarsa
from .agents.spiking.agent import SpikingAgent as SpikingAgent
from .agents.spiking.architecture import Architecture as Architecture
from .agents.spiking.architecture import Pathway as Pathway
from .agents.spiking.design import SpikingDesign as SpikingDesign
from .agents.training import Agent as Agent
from .agents.training import History as History
from .agents.training import train as train
from .checks import DivergenceError as DivergenceError
from .envs.base import CompiledEnv as CompiledEnv
from .envs.catalogue import Protocol as Protocol
from .envs.dynamics import Dynamics as Dynamics
from .envs.vector import CompiledVectorEnv as CompiledVectorEnv
from .experiments.compare import compare as compare
from .experiments.comparison_results import Comparison as Comparison
from .experiments.evaluate import evaluate as evaluate
from .experiments.evolve import evolve as evolve
from .experiments.evolve_spiking import evolve_spiking as evolve_spiking
from .experiments.show import show as show
from .experiments.tune import tune as tune
from .experiments.tune import tune_decay as tune_decay
from .grn.baselines import Decay as Decay
from .grn.baselines import Fixed as Fixed
from .grn.baselines import LinearMap as LinearMap
from .grn.genome import Genome as Genome
from .grn.loading import load as load
from .grn.modulator import Modulator as Modulator
from .grn.network import GRN as GRN
from .grn.outputs import Output as Output
from .lives.result import Result as Result
from .lives.spiking.population import Habitat as Habitat
from .lives.spiking.population import evaluate_spiking as evaluate_spiking
from .lives.task import Task as Task
from .optimizers.cmaes import CMAES as CMAES
from .optimizers.grneat.optimizer import GRNEAT as GRNEAT
from .reports.plots.spiking import plot_spikes as plot_spikes
from .studies.general.tasks import generated_task as generated_task
from .studies.reproduce import reproduce as reproduce
from .wrappers.attachment import Transition as Transition
from .wrappers.neuromodulation import Neuromodulation as Neuromodulation
from .wrappers.vector import VectorNeuromodulation as VectorNeuromodulation

__version__: str
