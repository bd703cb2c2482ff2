"""Evolved gene regulatory networks that set a reinforcement learner's parameters on every step.

Importing the package registers its envs under `grnm/`. Everything else loads on first use, so
that the import costs little more than Gymnasium's own.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from grnm_gym.envs.catalogue import register_envs

if TYPE_CHECKING:
    from grnm_gym.agents.linear import ExpectedSarsa as ExpectedSarsa
    from grnm_gym.agents.linear import LinearAgent as LinearAgent
    from grnm_gym.agents.linear import QLearning as QLearning
    from grnm_gym.agents.linear import Sarsa as Sarsa
    from grnm_gym.agents.spiking.agent import SpikingAgent as SpikingAgent
    from grnm_gym.agents.spiking.architecture import Architecture as Architecture
    from grnm_gym.agents.spiking.architecture import Pathway as Pathway
    from grnm_gym.agents.spiking.design import SpikingDesign as SpikingDesign
    from grnm_gym.agents.training import Agent as Agent
    from grnm_gym.agents.training import History as History
    from grnm_gym.agents.training import train as train
    from grnm_gym.checks import DivergenceError as DivergenceError
    from grnm_gym.envs.base import CompiledEnv as CompiledEnv
    from grnm_gym.envs.catalogue import Protocol as Protocol
    from grnm_gym.envs.dynamics import Dynamics as Dynamics
    from grnm_gym.envs.vector import CompiledVectorEnv as CompiledVectorEnv
    from grnm_gym.experiments.compare import compare as compare
    from grnm_gym.experiments.comparison import Comparison as Comparison
    from grnm_gym.experiments.evaluate import evaluate as evaluate
    from grnm_gym.experiments.evolve import evolve as evolve
    from grnm_gym.experiments.papers.study import reproduce as reproduce
    from grnm_gym.experiments.plots.spiking import plot_spikes as plot_spikes
    from grnm_gym.experiments.result import Result as Result
    from grnm_gym.experiments.show import show as show
    from grnm_gym.experiments.spiking.evolve import evolve_spiking as evolve_spiking
    from grnm_gym.experiments.spiking.population import Habitat as Habitat
    from grnm_gym.experiments.spiking.population import evaluate_spiking as evaluate_spiking
    from grnm_gym.experiments.task import Task as Task
    from grnm_gym.experiments.transfer.tasks import generated_task as generated_task
    from grnm_gym.experiments.tune import tune as tune
    from grnm_gym.experiments.tune import tune_decay as tune_decay
    from grnm_gym.grn.baselines import Decay as Decay
    from grnm_gym.grn.baselines import Fixed as Fixed
    from grnm_gym.grn.baselines import LinearMap as LinearMap
    from grnm_gym.grn.genome import Genome as Genome
    from grnm_gym.grn.loading import load as load
    from grnm_gym.grn.modulator import Modulator as Modulator
    from grnm_gym.grn.network import GRN as GRN
    from grnm_gym.grn.outputs import Output as Output
    from grnm_gym.optimizers.cmaes import CMAES as CMAES
    from grnm_gym.optimizers.grneat.optimizer import GRNEAT as GRNEAT
    from grnm_gym.wrappers.drive import Transition as Transition
    from grnm_gym.wrappers.neuromodulation import Neuromodulation as Neuromodulation
    from grnm_gym.wrappers.vector import VectorNeuromodulation as VectorNeuromodulation

__version__ = "0.2.0"

_HOMES = {
    "generated_task": "experiments.transfer.tasks",
    "ExpectedSarsa": "agents.linear",
    "LinearAgent": "agents.linear",
    "QLearning": "agents.linear",
    "Sarsa": "agents.linear",
    "SpikingAgent": "agents.spiking.agent",
    "Architecture": "agents.spiking.architecture",
    "Pathway": "agents.spiking.architecture",
    "SpikingDesign": "agents.spiking.design",
    "evolve_spiking": "experiments.spiking.evolve",
    "evaluate_spiking": "experiments.spiking.population",
    "plot_spikes": "experiments.plots.spiking",
    "Habitat": "experiments.spiking.population",
    "Agent": "agents.training",
    "History": "agents.training",
    "train": "agents.training",
    "DivergenceError": "checks",
    "tune": "experiments.tune",
    "tune_decay": "experiments.tune",
    "compare": "experiments.compare",
    "Comparison": "experiments.comparison",
    "reproduce": "experiments.papers.study",
    "show": "experiments.show",
    "evaluate": "experiments.evaluate",
    "evolve": "experiments.evolve",
    "Result": "experiments.result",
    "Task": "experiments.task",
    "Decay": "grn.baselines",
    "Fixed": "grn.baselines",
    "LinearMap": "grn.baselines",
    "Modulator": "grn.modulator",
    "GRN": "grn.network",
    "Output": "grn.outputs",
    "load": "grn.loading",
    "Neuromodulation": "wrappers.neuromodulation",
    "VectorNeuromodulation": "wrappers.vector",
    "Transition": "wrappers.drive",
    "CompiledEnv": "envs.base",
    "CompiledVectorEnv": "envs.vector",
    "Protocol": "envs.catalogue",
    "Dynamics": "envs.dynamics",
    "Genome": "grn.genome",
    "CMAES": "optimizers.cmaes",
    "GRNEAT": "optimizers.grneat.optimizer",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = globals()[name] = getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted([*_HOMES, "__version__"])


register_envs()
