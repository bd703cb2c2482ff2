"""A running modulator's records as plain JSON values, and back.

Fields go by name, and only those that differ from a new life's, so a saved state outlasts the
addition of signals.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from grnm_gym import checks


def changes(records: np.ndarray, fresh: np.ndarray, names: Iterable[str]) -> dict[str, Any]:
    """The named fields that differ from `fresh`, each as a flat list without its last zeros."""
    changed: dict[str, Any] = {}
    for name in names:
        values = records[name]
        if (values == fresh[name]).all():
            continue
        if values.dtype.names:
            changed[name] = changes(values, fresh[name], values.dtype.names)
        else:
            changed[name] = np.trim_zeros(values.ravel(), "b").tolist()
    return changed


def apply_changes(records: np.ndarray, changed: Any, names: Iterable[str]) -> None:
    """Write what `changes` gave to fresh records. Only the named fields may be written."""
    if not isinstance(changed, Mapping):
        raise ValueError(f"expected fields by name, not {changed!r}")
    for name, saved in changed.items():
        field = records[checks.one_of("field", name, names)]
        if field.dtype.names:
            apply_changes(field, saved, field.dtype.names)
            continue
        if not isinstance(saved, list) or len(saved) > field.size:
            raise ValueError(f"{name} must be a list of at most {field.size} numbers")
        numbers: list[Any]
        most = min(checks.MAX_COUNT, 256**field.itemsize - 1)
        if field.dtype.kind == "f":
            numbers = [checks.real(name, number) for number in saved]
        elif field.dtype.kind == "b":
            numbers = [checks.flag(name, number) for number in saved]
        else:
            numbers = [checks.whole(name, number, 0, most) for number in saved]
        field[...] = np.reshape(numbers + [0] * (field.size - len(numbers)), field.shape)
