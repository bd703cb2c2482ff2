"""A description by content changes when behaviour could, and only then."""

import functools
import json
import threading

import gymnasium as gym
import numpy as np
import pytest

from grnm_gym.lives.content import content_of


class Settings:
    def __init__(self, wind):
        self.wind, self.lock, self.me = wind, threading.Lock(), self

    def blow(self):
        return self.wind


class Slotted:
    __slots__ = ("wind",)

    def __init__(self, wind):
        self.wind = wind


def defined(source, wind):
    scope = {"__name__": "__main__", "WIND": wind}
    exec(source.format(wind), scope)
    return scope["f"]


HOLDERS = {
    "partial": lambda x: functools.partial(max, x),
    "keyword": lambda x: functools.partial(functools.partial(dict, a=0), b=x),
    "closure": lambda x: lambda: x,
    "default": lambda x: lambda wind=x: wind,
    "object": Settings,
    "slots": Slotted,
    "method": lambda x: Settings(x).blow,
    "nested": lambda x: {"a": [{1: ({"b": Settings([[[[x]]]])},)}]},
    "long array": lambda x: np.r_[np.zeros(5000), x, np.zeros(5000)],
    "set": lambda x: {"a", "b", x},
    "infinity": lambda x: np.inf * (x - 1.5),
    "space": gym.spaces.Discrete,
    "constant": functools.partial(defined, "def f(): return {}"),
    "global": functools.partial(defined, "def f(): return [WIND for _ in 'a']"),
    "helper": functools.partial(defined, "def g(): return f() + {}\ndef f(): return g()"),
    "class": functools.partial(defined, "class f:\n def step(self): return {}"),
    "attribute": functools.partial(defined, "class g: wind = {}\nclass f(g): pass"),
    "cached": functools.partial(defined, "import functools\nf = functools.cache(lambda: {})"),
}


@pytest.mark.parametrize("holder", HOLDERS.values(), ids=HOLDERS)
def test_content_changes_when_a_value_does_and_only_then(holder):
    one, again, two = (json.dumps(content_of(holder(x)), allow_nan=False) for x in (1, 1, 2))
    assert one == again != two


def test_comments_and_blank_lines_are_no_change():
    plain = defined("def f():\n return [x for x in 'a' if x]", 1)
    spaced = defined("\n\ndef f():\n # Why.\n\n return [x for x in 'a' if x]", 1)
    assert content_of(plain) == content_of(spaced)


def test_content_is_the_same_in_another_process(run_python, monkeypatch):
    source = (
        "import gymnasium, numba\nfrom grnm_gym.lives.content import content_of\n"
        "class Env(gymnasium.Env):\n names = set('abcdefg')\n"
        " def step(self, a): return a in {'x', 'y', 'z'}, super().step, numba.njit(lambda: 1)\n"
        "print(content_of([Env, Env(), object(), gymnasium.spaces.Box(0, 1)]))"
    )
    printed = set()
    for hash_seed in "12":
        monkeypatch.setenv("PYTHONHASHSEED", hash_seed)
        printed.add(run_python("-c", source))
    assert len(printed) == 1


def test_the_first_use_of_a_lazy_import_is_no_change():
    source = "lazy from math import tau\nlazy import absent\ndef f(): return tau or absent.tau"
    function = defined(source, None)
    before = content_of(function)
    function()
    assert content_of(function) == before
