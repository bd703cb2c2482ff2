"""Spelling a call as Python that runs wherever the package is imported as `grnm`."""

import dataclasses
import functools
import math
import os
import re
from collections.abc import Mapping
from typing import Any

import grnm_gym
from grnm_gym.grn.interface import BaseModulator
from grnm_gym.grn.loading import is_shipped


def spell_call(function: str, /, *positional: Any, **named: Any) -> str:
    """The call, with every argument spelt out."""
    given = [*map(_spell, positional), *(f"{key}={_spell(each)}" for key, each in named.items())]
    return f"{function}({', '.join(given)})"


def _spell(value: Any) -> str:
    if isinstance(value, BaseModulator) and value.signals:
        return repr(value.name if is_shipped(value) else value.to_dict(provenance=False))
    if hasattr(type(value), "tolist"):
        return _spell(value.tolist())
    if isinstance(value, os.PathLike):
        return repr(os.fspath(value))
    if isinstance(value, float) and not math.isfinite(value):
        return f"float('{value}')"
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_spell(k)}: {_spell(v)}" for k, v in value.items()) + "}"
    if hasattr(type(value), "_fields"):
        return spell_call(_spell(type(value)), *value)
    if isinstance(value, list):
        return f"[{', '.join(map(_spell, value))}]"
    if isinstance(value, tuple):
        return f"({', '.join(map(_spell, value))}{',' * (len(value) == 1)})"
    if isinstance(value, functools.partial):
        partial = _spell(functools.partial)
        return spell_call(partial, value.func, *value.args, **value.keywords)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        given = {
            each.name: getattr(value, each.name)
            for each in dataclasses.fields(value)
            if each.init and getattr(value, each.name) is not each.default
        }
        return spell_call(_spell(type(value)), **given)
    if hasattr(value, "__qualname__") and getattr(value, "__module__", None):
        return _reference(value.__module__, value.__qualname__)
    return re.sub(" at 0x[0-9a-fA-F]+", "", repr(value))


def _reference(module: str, name: str) -> str:
    if module.startswith("grnm_gym.") and name in dir(grnm_gym):
        return f"grnm.{name}"
    if module in ("__main__", "builtins") or "<" in name:  # it can be reached only where it is
        return name.rpartition("<locals>.")[2]
    return ".".join([f"__import__({module!r})", *module.split(".")[1:], name])
