"""Finding a modulator by its shipped name, its path or its description."""

import functools
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from grnm_gym import checks
from grnm_gym.files import PathLike, parse_document, read_json
from grnm_gym.grn.baselines import Decay, Fixed, LinearMap
from grnm_gym.grn.interface import BaseModulator
from grnm_gym.grn.modulator import Modulator
from grnm_gym.grn.outputs import Output
from grnm_gym.pretrained import shipped

# Anything that may be given where a modulator is expected.
ModulatorLike = BaseModulator | PathLike | Mapping[str, Any]


def load(source: PathLike) -> Any:
    """Load a shipped modulator by name, or a file whose name ends in `.json`.

    A name with a version, such as "generic-v0", never changes. The bare name means the newest.
    """
    if not isinstance(source, str | os.PathLike):
        raise TypeError(f"expected a shipped name or a .json path, not {source!r}")
    if isinstance(source, os.PathLike) or source.lower().endswith(".json"):
        return read_json(source, "modulator", functools.partial(_parse, name=str(source)))
    paths = shipped()
    if source not in paths and (best := Path(source, "best.json")).is_file():
        raise ValueError(f"{source} is a run's folder; its modulator is {best}")
    try:
        path = paths[checks.one_of("modulator", source, paths)]
    except ValueError as error:
        raise ValueError(f"{error}; or give a path that ends in .json") from None
    return Modulator.load(path, name=path.stem)


def resolve(modulator: ModulatorLike) -> BaseModulator:
    """Turn a name, a path or the result of `to_dict` into the thing itself."""
    if isinstance(modulator, BaseModulator):
        return modulator
    if isinstance(modulator, str | os.PathLike):
        return load(modulator)
    if isinstance(modulator, Mapping):
        if modulator.get("format") is None:
            raise TypeError(
                "a dict stands for a modulator only if `to_dict` gave it; "
                "for constant parameters use Fixed(alpha=..., ...)"
            )
        try:
            return _parse(dict(modulator))
        except ValueError as error:
            raise ValueError(f"this dict is not a valid modulator: {error}") from None
    if isinstance(getattr(modulator, "best", None), BaseModulator):
        raise TypeError("this is the outcome of an evolution; its modulator is `.best`")
    raise TypeError(
        f"expected a Modulator, a Fixed, a shipped name or a .json path, not {modulator!r}"
    )


def is_shipped(modulator: BaseModulator) -> bool:
    """Whether `load(modulator.name)` gives this very modulator, now and in every later version."""
    path = shipped().get(modulator.name or "") if modulator.name else None
    return path is not None and path.stem == modulator.name and _read_once(path) == modulator


def shipped_name_of(document: Mapping[str, Any]) -> str | None:
    """The versioned name of the shipped modulator that a dict without provenance describes."""
    paths = shipped().values()
    return next(
        (p.stem for p in paths if _read_once(p).to_dict(provenance=False) == document), None
    )


def versions_of(name: str) -> list[str]:
    """The shipped names that a bare name has stood for."""
    return [each for each in shipped() if each.rpartition("-v")[0] == name]


_read_once = functools.cache(Modulator.load)


class _LinearMapFile(msgspec.Struct, forbid_unknown_fields=True):
    matrix: list[list[float]]
    signals: tuple[str, ...]
    outputs: tuple[Output, ...]
    provenance: dict[str, Any] = {}


def _parse(document: Any, name: str | None = None) -> BaseModulator:
    match document:
        case {"format": "grnm-fixed"}:
            return parse_document(document, Fixed.FORMAT, 2, Fixed)
        case {"format": "grnm-decay"}:
            return parse_document(document, Decay.FORMAT, 2, Decay)
        case {"format": "grnm-linear-map"}:
            body = parse_document(document, LinearMap.FORMAT, 1, _LinearMapFile)
            return LinearMap(body.matrix, body.signals, body.outputs, body.provenance, name)
    return Modulator.parse(document, name)
