"""Evolved gene regulatory networks that set a reinforcement learner's parameters on every step.

Importing the package registers its envs under `grnm/`. Everything else loads on first use, so
that the import costs little more than Gymnasium's own.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from grnm_gym.envs.catalogue import register_envs

if TYPE_CHECKING:
    from grnm_gym.envs.base import CompiledEnv as CompiledEnv
    from grnm_gym.envs.catalogue import Protocol as Protocol
    from grnm_gym.envs.dynamics import Dynamics as Dynamics
    from grnm_gym.envs.vector import CompiledVectorEnv as CompiledVectorEnv
    from grnm_gym.grn.genome import Genome as Genome
    from grnm_gym.grneat.cmaes import CMAES as CMAES
    from grnm_gym.grneat.optimizer import GRNEAT as GRNEAT

__version__ = "0.1.0"

_HOMES = {
    "CompiledEnv": "envs.base",
    "CompiledVectorEnv": "envs.vector",
    "Protocol": "envs.catalogue",
    "Dynamics": "envs.dynamics",
    "Genome": "grn.genome",
    "CMAES": "grneat.cmaes",
    "GRNEAT": "grneat.optimizer",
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
