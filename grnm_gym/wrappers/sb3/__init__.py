"""Neuromodulation for Stable-Baselines3."""

try:
    import stable_baselines3  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        f"grnm_gym.wrappers.sb3 needs the sb3 extra ({error}): pip install 'grnm-gym[sb3]'",
        name=error.name,
    ) from error

from grnm_gym.wrappers.sb3.callback import NeuromodulationCallback

__all__ = ["NeuromodulationCallback"]
