"""A user's rules are cached for other processes, unless an edit to them could go unseen."""

import collections
import enum
import math
import sys
import types

import gymnasium as gym
import numba
import numpy as np

import grnm_gym as grnm
from grnm_gym.compiled import cache, jit, user_rules
from grnm_gym.compiled.snapshot import Snapshot

SCRIPT = """
import logging, math, sys
import gymnasium as gym, numpy as np, grnm_gym as grnm
from grnm_gym.compiled import user_rules
from grnm_gym.compiled.streams import random
logging.basicConfig(stream=sys.stdout, level=logging.INFO)
PAY = np.array([float(sys.argv[1])])
def pay(action): return PAY[action] * math.cos(0)
def start(state, world): state.x = random(state)
def step(state, action, world): return pay(action), False
def observe(state): return np.array([state.x])
check = user_rules._compile
user_rules._compile = lambda *given: print("Compiling a rule") or check(*given)
env = grnm.CompiledEnv(grnm.Dynamics(start, step, observe), {"x": 0.0}, gym.spaces.Box(0, 1), 2)
env.reset(seed=0)
try:
    env.step(1)
except IndexError:
    print(env.step(0)[1])
"""


def test_another_process_compiles_nothing_until_a_constant_changes(
    run_python, tmp_path, monkeypatch
):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    outputs = [run_python("-c", SCRIPT, pay) for pay in (3, 3, 4)]
    found = [("Compiling" in output, float(output.split()[-1])) for output in outputs]
    assert found == [(True, 3), (False, 3), (True, 4)]


def reading(value):
    return Snapshot(lambda: value.pi)


def test_whatever_compiled_code_could_read_is_in_the_digest(monkeypatch):
    def module(name, pi):
        made = types.ModuleType(name)
        made.pi, made.__file__ = pi, f"/their/folder/{name}.py"
        monkeypatch.setitem(sys.modules, name, made)
        return made

    with np.printoptions(precision=1):
        for make in (
            lambda x: enum.Enum("Kind", {"pi": x}),
            lambda x: enum.Enum("Kind", {"pi": x}).pi,
            lambda x: np.array([(1 + x * 1e-9,)], [("pi", float)])[0],
            lambda x: module("numpy.constants", x),
            lambda x: module("wave", np.array([x])),  # named as one of the standard library
            lambda x: [math.sin, np.cos][x - 1],
        ):
            first, same, other = reading(make(1)), reading(make(1)), reading(make(2))
            assert first.lasting and first.digest == same.digest != other.digest


def test_a_rule_may_read_a_lazy_import():
    scope = {"__name__": "__main__"}
    exec("lazy import math\nlazy from math import tau\ndef f(): return tau - math.pi", scope)
    snapshot = Snapshot(scope["f"])
    assert snapshot.lasting and snapshot.function() == math.pi


def test_what_we_cannot_see_into_is_not_cached():
    for value in (numba.vectorize(lambda x: x), collections.namedtuple("Pair", "pi e"), object()):
        assert not reading(value).lasting


def test_nor_is_a_function_that_the_user_has_taught_numba(monkeypatch):
    numba.extending.overload(math.ulp)(lambda x: lambda x: 2.0)
    rules = grnm.Dynamics(lambda s, w: None, lambda s, a, w: (math.ulp(1.0), True), lambda s: 0)
    for _ in range(2):
        monkeypatch.setattr(user_rules, "_checked", {})
        assert not grnm.CompiledEnv(rules, {}, gym.spaces.Discrete(1), 1).dynamics.lasting


def test_only_the_newest_variants_stay_on_disk(tmp_path, monkeypatch):
    def scale(value):
        return value

    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(cache, "MOST_VARIANTS", 2)
    for variant in "abc":
        jit.kernel(scale, 0, variant=variant)
    assert sorted(path.suffix for path in tmp_path.rglob("*.nb?")) == [".nbc"] * 2 + [".nbi"] * 2
