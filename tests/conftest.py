import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import grnm_gym as grnm

ROOT = Path(__file__).parents[1]


@pytest.fixture
def run_python(tmp_path):
    """Run a new interpreter in an empty folder, as a user would. Returns what it printed."""

    def run(*arguments, source=None):
        done = subprocess.run(
            [sys.executable, *map(str, arguments)],
            input=source,
            cwd=tmp_path,
            env=os.environ | {"PYTHONPATH": str(ROOT), "MPLBACKEND": "Agg", "PYTHONUTF8": "1"},
            capture_output=True,
            encoding="utf-8",
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.fixture
def hold(monkeypatch):
    """`hold(name)` refuses to replace files of that name, as Windows does while one is read."""
    replace, left = os.replace, {}

    def as_on_windows(source, target):
        if left.get(name := Path(target).name):
            left[name] -= 1
            raise PermissionError(13, "Access is denied")
        replace(source, target)

    monkeypatch.setattr(os, "replace", as_on_windows)
    monkeypatch.setattr(time, "sleep", lambda seconds: None)
    return lambda name, refusals=10**9: left.update({name: refusals})


@pytest.fixture(scope="session")
def random_modulator():
    """A seeded network whose outputs all move, within the ranges of `outputs`."""
    from grnm_gym.grn.outputs import as_outputs
    from grnm_gym.grn.signals import as_signals

    def make(signals="scale-free", outputs="default", seed=0, regulators=4):
        signals, outputs = as_signals(signals), as_outputs(outputs)
        rng = np.random.default_rng(seed)
        sizes = (len(signals), len(outputs) + 1, regulators)
        inputs, driven, inner = (rng.uniform(0, 31, (size, 3)) for size in sizes)
        # Enhanced by the inputs and inhibited from afar, so that no output falls silent.
        inputs[:, 0], driven[:, 1:] = rng.uniform(0, 15, len(inputs)), 31
        driven[:, 1] = rng.uniform(0, 15, len(driven))
        return grnm.Modulator(grnm.Genome(inputs, driven, inner, 0.3, 0.5), signals, outputs)

    return make


@pytest.fixture(scope="session")
def constant_map():
    """A stand-in for a modulator that holds each output at a known activity."""

    def make(outputs, activity=0.5):
        logit = np.log(activity / (1 - activity))
        return grnm.LinearMap(np.full((len(outputs), 1), logit), ["constant"], outputs)

    return make


@pytest.fixture(scope="session")
def damaged():
    """A strategy for a JSON document with one value, at any depth, replaced or removed."""
    from hypothesis import strategies as st

    odd = [None, True, 0, 1, -1, 0.5, 2**31, 2**70, 10**400, 1e308, -1e308, "", "x", [], {}, [[]]]
    junk = st.sampled_from(odd) | st.integers(-9, 99) | st.floats(-99, 99)

    @st.composite
    def damage(draw, node, top=True):
        if not (isinstance(node, dict | list) and node) or not (top or draw(st.integers(0, 5))):
            return draw(junk)
        node = node.copy()
        key = draw(st.sampled_from(list(node) if isinstance(node, dict) else range(len(node))))
        if draw(st.integers(0, 9)) == 9:
            del node[key]
        else:
            node[key] = draw(damage(node[key], top=False))
        return node

    return damage
