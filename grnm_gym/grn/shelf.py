"""Finding a modulator by its shipped name or its path."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from grnm_gym import checks
from grnm_gym.files import PathLike
from grnm_gym.grn.baselines import Decay, Fixed, LinearMap
from grnm_gym.grn.modulator import Modulator
from grnm_gym.pretrained import shipped

Candidate = Modulator | LinearMap | Fixed | Decay
# Anything that may be given where a modulator is expected.
ModulatorLike = Candidate | PathLike | Mapping[str, Any]


def load(source: PathLike) -> Modulator:
    """Load a shipped modulator by name, or a file whose name ends in `.json`.

    A name with a version, such as "generic-v0", never changes. The bare name means the newest.
    """
    if isinstance(source, os.PathLike) or source.lower().endswith(".json"):
        return Modulator.load(source)
    paths = shipped()
    try:
        path = paths[checks.one_of("modulator", source, paths)]
    except ValueError as error:
        raise ValueError(f"{error}; or give a path that ends in .json") from None
    return Modulator.load(path, name=path.stem)


def resolve(modulator: ModulatorLike) -> Candidate:
    """Turn a name, a path or the result of `to_dict` into the thing itself."""
    if isinstance(modulator, Candidate):
        return modulator
    if isinstance(modulator, str | os.PathLike):
        return load(modulator)
    if isinstance(modulator, Mapping):
        return Modulator.from_dict(modulator)
    raise TypeError(
        f"expected a Modulator, a Fixed, a shipped name or a .json path, not {modulator!r}"
    )


def driven_by(candidate: Candidate) -> tuple[str, ...]:
    """The names of the parameters that it sets."""
    if isinstance(candidate, Fixed | Decay):
        return tuple(candidate.at(0))
    return tuple(output.name for output in candidate.outputs)


def label_of(candidate: Candidate) -> str:
    """What results call it."""
    if isinstance(candidate, Fixed):
        values = ", ".join(f"{name}={value:.3g}" for name, value in candidate.at(0).items())
        return f"Fixed({values})"
    return getattr(candidate, "name", None) or type(candidate).__name__
