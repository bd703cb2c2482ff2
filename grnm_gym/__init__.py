"""Evolved gene regulatory networks that set a reinforcement learner's parameters on every step.

Importing the package registers its envs under `grnm/`. Everything else loads on first use, so
that the import costs little more than Gymnasium's own.
"""

import lazy_loader

from grnm_gym.envs.catalogue import register_envs

__version__ = "0.2.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

register_envs()
