"""Describing a user's settings by what they hold, so that a resume can tell if they changed."""

import contextlib
import dis
import functools
import hashlib
import inspect
import json
import os
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from pathlib import Path
from random import Random
from types import CodeType, FunctionType, LazyImportType, ModuleType
from typing import Any

import numpy as np

_LIBRARIES = (sysconfig.get_path("stdlib"), str(Path(__file__).parents[1]))
_SHOWN_DEPTH = 4  # what lies deeper is only hashed
_DEEPEST = 40
_SHOWN_LENGTH = 200


def content_of(value: Any) -> Any:
    """JSON values that are equal, in any process, for things that behave alike.

    A path stands for its file's text, an object for its fields, and a user's function or class
    for its code and all that the code refers to. Installed libraries are known by name alone.
    """
    seen: dict[int, tuple[Any, Any]] = {}  # holds each object, so that no id is used twice

    def describe(part: Any, depth: int) -> Any:
        if isinstance(part, np.generic | os.PathLike):
            part = part.item() if isinstance(part, np.generic) else os.fspath(part)
        if isinstance(part, str):
            return _file_or_text(part)
        if part is None or isinstance(part, int | float | complex):
            return part if part is None or (part == part.real and abs(part) < 2**63) else repr(part)
        if id(part) not in seen and depth < _DEEPEST:
            seen[id(part)] = part, "itself"
            found = _opened(part)
            if isinstance(found, dict):
                found = {key: describe(each, depth + 1) for key, each in found.items()}
            elif isinstance(found, list):
                found = [describe(each, depth + 1) for each in found]
                found = sorted(found, key=repr) if isinstance(part, set | frozenset) else found
            bulky = depth > _SHOWN_DEPTH or not isinstance(found, dict)
            text = json.dumps(found, sort_keys=True) if bulky else ""
            seen[id(part)] = part, _digest(text) if len(text) > _SHOWN_LENGTH else found
        return seen.get(id(part), (None, None))[1]

    return describe(value, 0)


def _opened(thing: Any) -> dict[str, Any] | list[Any] | str:
    """The parts of a thing, or the text that stands for it."""
    if isinstance(thing, list | tuple | set | frozenset):
        return list(thing)
    if isinstance(thing, Mapping):
        if all(isinstance(key, str) for key in thing):
            return dict(sorted(thing.items()))
        return list(thing.items())
    if isinstance(thing, bytes | bytearray):
        return _digest(bytes(thing))
    if isinstance(thing, np.ndarray) and not thing.dtype.hasobject and thing.size > _SHOWN_LENGTH:
        return f"{thing.dtype.str} {thing.shape} {_digest(thing.tobytes())}"
    if hasattr(type(thing), "tolist"):  # an array of NumPy's or of torch's
        return thing.tolist() if np.ndim(thing) else [thing.tolist()]
    if isinstance(thing, ModuleType):
        return thing.__name__
    if isinstance(thing, CodeType):
        steps = [step for step in dis.get_instructions(thing) if step.opname != "NOP"]
        return [
            (step.opname, None if step.opcode in dis.hasjrel else step.argval) for step in steps
        ]
    if isinstance(thing, functools.partial):
        return {"function": thing.func, "arguments": thing.args, **thing.keywords}
    if inspect.ismethod(thing):
        return {"function": thing.__func__, "self": thing.__self__}
    if isinstance(thing, property | functools.cached_property):
        return [thing.fget if isinstance(thing, property) else thing.func]
    if isinstance(thing, FunctionType):
        return _function(thing)
    if isinstance(thing, type):
        if not _is_users(getattr(sys.modules.get(thing.__module__), "__file__", None), thing):
            return thing.__qualname__
        own = {k: v for k, v in vars(thing).items() if callable(v) or not k.startswith("__")}
        return {"bases": thing.__bases__, **own}
    if hasattr(type(thing), "__wrapped__") or "__wrapped__" in getattr(thing, "__dict__", ()):
        return [thing.__wrapped__]  # a cached, compiled or static function
    if isinstance(thing, Random | np.random.Generator | np.random.RandomState):
        return type(thing).__name__  # its state changes with use, and so is no setting
    return _fields(thing)


def _function(function: FunctionType) -> dict[str, Any] | str:
    code, parts = function.__code__, {}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        try:
            parts[name] = cell.cell_contents
        except ValueError:  # a variable that has no value yet
            continue
    if not _is_users(code.co_filename, function):
        return {"name": function.__qualname__, **parts} if parts else function.__qualname__
    scope = function.__globals__
    parts |= {name: _imported(scope[name]) for name in sorted(_globals_in(code)) if name in scope}
    return parts | {"code": code, "defaults": [function.__defaults__, function.__kwdefaults__]}


def _imported(value: Any) -> Any:
    """What a `lazy` import stands for, so that its first use does not look like an edit."""
    if isinstance(value, LazyImportType):
        with contextlib.suppress(ImportError):
            return value.resolve()
    return value


def _globals_in(code: CodeType) -> Iterator[str]:
    for step in dis.get_instructions(code):
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            yield step.argval
        elif isinstance(step.argval, CodeType):
            yield from _globals_in(step.argval)


def _is_users(file: str | None, thing: Any) -> bool:
    if thing.__module__ == "__main__":
        return True
    installed = file is None or file.startswith((*_LIBRARIES, "<frozen"))
    return not (installed or {"site-packages", "dist-packages"} & {*Path(file or "").parts})


def _fields(thing: Any) -> dict[str, Any] | str:
    """An object's state, found as `copy` finds it. A lock or an open file has only its type."""
    try:
        reduced = thing.__reduce_ex__(4)
    except Exception:
        return type(thing).__qualname__
    if isinstance(reduced, str):
        return reduced
    _, arguments, state, items, pairs = (*reduced, None, None, None)[:5]
    if not (isinstance(state, dict) and all(isinstance(key, str) for key in state)):
        state = {"state": state}
    made = [arguments, list(items or ()), list(pairs or ())]
    return {"class": type(thing), **state, "made from": made}


def _file_or_text(text: str) -> str:
    if os.path.isfile(text):  # noqa: PTH113 (`Path` raises on text that is too long for a name)
        lines = Path(text).read_bytes().removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")
        return f"a file with {_digest(lines.rstrip())}"
    return text if len(text) <= _SHOWN_LENGTH else _digest(text)


def _digest(content: str | bytes) -> str:
    data = content.encode(errors="replace") if isinstance(content, str) else content
    return f"content {hashlib.sha256(data).hexdigest()[:12]}"
