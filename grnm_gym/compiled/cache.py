"""What compiling leaves on disk, in the folders that numba chooses."""

import contextlib
import functools
import hashlib
import logging
import pickle
import types
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import caching, registry, serialize

# Nothing in these folders is inlined from another file, so their edits cannot make a kernel stale.
PYTHON_ONLY = ("cli", "experiments", "lives", "optimizers", "reports", "studies", "wrappers")
# Of one function. Every edit to a user's rules makes another, so the oldest must go.
MOST_VARIANTS = 200

_log = logging.getLogger("grnm_gym")


def renamed(function: Callable[..., Any], *identity: Any) -> Callable[..., Any]:
    """A copy of a function, named for all that its machine code depends on.

    Numba names cache files and symbols after the function, so each variant needs a name.
    """
    # Under one name, two processors that compile at once could swap their files.
    processor = registry.cpu_target.target_context.codegen().magic_tuple()
    build = (processor, numba.__version__, np.__version__, numba.config.BOUNDSCHECK)
    digest = hashlib.sha256(repr((_fingerprint(), identity, build)).encode()).hexdigest()
    copy = types.FunctionType(function.__code__, function.__globals__, closure=function.__closure__)
    copy.__qualname__ = f"{function.__name__}_{digest[:20]}"
    return copy


def cache_of(function: Callable[..., Any]) -> Cache | None:
    """The cache of a function that `renamed` gave, unless no folder is writable."""
    with contextlib.suppress(RuntimeError, OSError):
        return Cache(function)
    return None


def announce(function: Callable[..., Any]) -> None:
    """Say why the user has to wait."""
    name = function.__name__.strip("_").replace("_", " ")
    _log.info("Compiling '%s' for its first use; this takes seconds.", name)


class Cache(caching.FunctionCache):
    """Numba's cache, with a checksum. What is damaged is compiled again, and saved if it can be."""

    def read(self) -> Any:
        """What `write` was given, or None."""
        try:
            entry = self._cache_file.load("entry")
            if entry is not None and zlib.crc32(entry[1]) == entry[0]:
                return pickle.loads(entry[1])
        except Exception:  # a damaged file can raise anything
            with contextlib.suppress(OSError):
                self.flush()
        return None

    def write(self, value: Any) -> None:
        """Keep a value for other processes."""
        content = serialize.dumps(value)
        with contextlib.suppress(Exception):  # a full disk, or an index that cannot be mended
            self._cache_file.save("entry", (zlib.crc32(content), content))
            self._remove_oldest()

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        if (entry := self.read()) is None:
            return announce(self._py_func)
        return self._impl.rebuild(context, entry)

    def save_overload(self, signature: Any, result: Any) -> None:
        if not result.library.has_dynamic_globals:  # addresses that only this process knows
            self.write(self._impl.reduce(result))

    def _remove_oldest(self) -> None:
        family = self._impl.filename_base.rpartition("_")[0]
        indexes = Path(self.cache_path).glob(f"{family}_{'?' * 20}-*.nbi")
        for index in sorted(indexes, key=lambda path: path.stat().st_mtime)[:-MOST_VARIANTS]:
            index.unlink()
            index.with_suffix(".1.nbc").unlink()


@functools.cache
def _fingerprint() -> str:
    """A hash of every file that a kernel may inline. Numba checks only the kernel's own file."""
    package = Path(__file__).parents[1]
    digest = hashlib.sha256()
    for source in sorted(package.rglob("*.py")):
        if source.relative_to(package).parts[0] not in PYTHON_ONLY:
            digest.update(source.read_bytes())
    return digest.hexdigest()


# Taken now, so that it describes the code that this process imports, whatever is edited later.
_fingerprint()
