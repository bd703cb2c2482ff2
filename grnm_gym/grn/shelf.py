"""Finding a modulator by its shipped name, its path or its description."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from grnm_gym import checks
from grnm_gym.files import PathLike, as_document, as_json, parse_document
from grnm_gym.grn.baselines import Decay, Fixed, LinearMap
from grnm_gym.grn.modulator import Modulator
from grnm_gym.grn.outputs import Output
from grnm_gym.pretrained import shipped

Candidate = Modulator | LinearMap | Fixed | Decay
# Anything that may be given where a modulator is expected.
ModulatorLike = Candidate | PathLike | Mapping[str, Any]


def load(source: PathLike) -> Modulator:
    """Load a shipped modulator by name, or a file whose name ends in `.json`.

    A name with a version, such as "generic-v0", never changes. The bare name means the newest.
    """
    if not isinstance(source, str | os.PathLike):
        raise TypeError(f"expected a shipped name or a .json path, not {source!r}")
    if isinstance(source, os.PathLike) or source.lower().endswith(".json"):
        return Modulator.load(source)
    paths = shipped()
    if source not in paths and (best := Path(source, "best.json")).is_file():
        raise ValueError(f"{source} is a run's folder; its modulator is {best}")
    try:
        path = paths[checks.one_of("modulator", source, paths)]
    except ValueError as error:
        raise ValueError(f"{error}; or give a path that ends in .json") from None
    return Modulator.load(path, name=path.stem)


def resolve(modulator: ModulatorLike) -> Candidate:
    """Turn a name, a path or the result of `as_plain` into the thing itself."""
    if isinstance(modulator, Candidate):
        return modulator
    if isinstance(modulator, str | os.PathLike):
        return load(modulator)
    if isinstance(modulator, Mapping):
        return _from_plain(dict(modulator))
    if isinstance(getattr(modulator, "best", None), Modulator):
        raise TypeError("this is the outcome of an evolution; its modulator is `.best`")
    raise TypeError(
        f"expected a Modulator, a Fixed, a shipped name or a .json path, not {modulator!r}"
    )


def as_plain(candidate: Candidate) -> dict[str, Any]:
    """All that decides a candidate's outputs, as JSON values that `resolve` takes."""
    if isinstance(candidate, Modulator):
        return {key: value for key, value in candidate.to_dict().items() if key != "provenance"}
    if isinstance(candidate, LinearMap):
        body = _LinearMap(candidate.matrix.tolist(), candidate.signals, candidate.outputs)
        return as_json(as_document("linear-map", 1, body))
    return as_json(as_document("fixed" if isinstance(candidate, Fixed) else "decay", 1, candidate))


def is_shipped(candidate: Candidate) -> bool:
    """Whether it was loaded by a shipped name."""
    return isinstance(candidate, Modulator) and bool(candidate.name) and candidate.name in shipped()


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


class _LinearMap(msgspec.Struct):
    matrix: list[list[float]]
    signals: tuple[str, ...]
    outputs: tuple[Output, ...]


def _from_plain(document: dict[str, Any]) -> Candidate:
    match document.get("format"):
        case "grnm-fixed":
            return parse_document(document, "fixed", 1, Fixed)
        case "grnm-decay":
            return parse_document(document, "decay", 1, Decay)
        case "grnm-linear-map":
            body = parse_document(document, "linear-map", 1, _LinearMap)
            return LinearMap(body.matrix, body.signals, body.outputs)
        case None:
            raise TypeError(
                "a dict stands for a modulator only if `to_dict` gave it; "
                "for constant parameters use Fixed(alpha=..., ...)"
            )
    return Modulator.from_dict(document)
