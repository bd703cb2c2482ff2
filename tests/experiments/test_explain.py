import math
import re

import numpy as np
import pytest

import grnm_gym as grnm
from grnm_gym.experiments.explain import with_signal_held
from grnm_gym.grn.outputs import CURVES
from grnm_gym.grn.signals import SIGNALS as SIGNAL_BOOK
from grnm_gym.lives.runner import Runner
from grnm_gym.lives.trace import trace_life

MAZE = "grnm/CostMaze-v0"
SIGNALS = ["constant", "youth", "lateness", "tabular*novelty", "tabular*constant", "tiled*age"]
# ε falls from 1 as the agent ages. The step's lateness hardly moves λ.
COOLING = grnm.Modulator(
    weights=[[300, 0, 0, 0], [-30, 3000, 0, 0], [600, 0, 1e-9, 300], [600, 0, 0, 0]],
    signals=["constant", "youth", "lateness", "tiled*age"],
    outputs=["epsilon", "lam", grnm.Output("alpha", 0.9, 0.9)],
)


def replayed(text, signals, starts):
    """The outputs on each step, by the printed equations alone."""
    lines = re.sub(r"\n +", " ", text).replace("^", "**").splitlines()
    lines = [re.sub(r"\[(\w+)\]", r"['\1']", line) for line in lines]
    sums = [line for line in lines if line.startswith("u[")]
    c = dict.fromkeys((re.match(r"u\['(\w+)", line)[1] for line in sums), 0.0)
    rules = dict(line.split(" = ") for line in lines if " = " in line and line not in sums)
    updates = [line.split(" ← ")[1] for line in lines if "←" in line]
    names = {"exp": math.exp, "clip": np.clip, "sum": lambda levels: sum(levels.values())}
    switch = rules.pop("switch(x)", None)
    names |= {"switch": lambda x: eval(switch, names, {"x": x}), "start": starts.get}
    activity, rows = rules.pop("x['i']"), []
    for step in zip(*signals.values(), strict=True):
        scope = names | dict(zip(signals, step, strict=True)) | {"u": {}, "c": c}
        exec("\n".join(sums), scope)
        for rule in updates:
            c = scope["c"] = {i: eval(rule.replace("'i'", repr(i)), scope) for i in c}
        scope["x"] = {i: eval(activity.replace("'i'", repr(i)), scope) for i in c}
        rows.append([eval(rule, scope | {s: s for s in rules}) for rule in rules.values()])
    return np.array(rows)


@pytest.mark.parametrize("kind", ["regulated", "linear"])
@pytest.mark.parametrize("curve", CURVES)
def test_the_printed_equations_give_the_outputs_of_a_life(curve, kind):
    random = np.random.default_rng(len(curve))
    outputs = [grnm.Output("alpha", 0.5, 2, relative=True)]
    outputs.append(grnm.Output("lam", 0.1, 0.9, curve, relative=curve == "complement"))
    if kind == "linear":
        modulator = grnm.LinearMap(random.normal(size=(2, 3)), SIGNALS[:3], outputs)
    else:
        weights = random.normal(0, 0.2, (5, 8)) + np.eye(1, 8)
        modulator = grnm.Modulator(weights=weights, signals=SIGNALS, outputs=outputs)
    life = {"episodes": 2, "attributes": {"alpha": "alpha", "lam": "lam"}}
    trace = trace_life(Runner(grnm.Task(MAZE, max_steps=15), **life), modulator, 0)
    found = replayed(grnm.explain(modulator).equations.text(), trace.signals, {"α": 0.5, "λ": 0.9})
    np.testing.assert_allclose(found.T, list(trace.outputs.values()), rtol=3e-3)


def test_what_matters_has_worth_and_what_is_behind_a_closed_gate_is_left_out():
    found = grnm.explain(COOLING, MAZE, runs=60)
    assert list(found.signals) == ["youth", "lateness"]
    assert "age" in grnm.explain(COOLING).signals and "* age" not in found.equations.text()
    assert found.outputs["epsilon"].worth.low > 0 and found.signals["youth"].worth.low > 0
    assert abs(found.signals["lateness"].worth.value) < 3 < found.signals["youth"].worth.value
    assert found.outputs["alpha"] == pytest.approx((0.9, 0.9, 0.9, None))
    assert found.score.value == pytest.approx(grnm.evaluate(MAZE, COOLING, runs=60).mean)
    assert SIGNAL_BOOK["youth"].read.__doc__ in str(found)
    youth = [row[found.life.header.index("youth")] for row in found.life.rows]
    assert youth == pytest.approx(1 / np.arange(1, 31))


def test_a_held_signal_is_the_constant_that_it_would_have_been(random_modulator):
    whole = random_modulator(["constant", "youth", "youth*lateness", "lateness*youth"], ["alpha"])
    held, runner = with_signal_held(whole, "youth", 1.0), Runner(MAZE, episodes=1)
    assert "youth" not in held.signals  # which is 1 throughout the first episode
    before, after = (trace_life(runner, each, 0).outputs["alpha"][:9] for each in (whole, held))
    np.testing.assert_allclose(before, after)
    halved = with_signal_held(whole, "youth", 0.5).matrix[:, 0]
    np.testing.assert_allclose(halved, whole.matrix[:, :2] @ [1, 0.5])


def test_names_stay_text_in_latex():
    odd = grnm.Modulator(
        weights=[[1, 0], [1e-5, -2]], signals=["constant", "a_$b"], outputs=[grnm.Output("50%")]
    )
    latex = grnm.explain(odd).equations.latex()
    assert r"u_{\text{50\%}} &= 1 \cdot 10^{-5} - 2 \cdot \text{a\_\$b}" in latex


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"modulator": grnm.Fixed(0.5)}, "nothing to explain"),
        ({"modulator": COOLING, "seed": 1}, "without a task"),
        ({"modulator": COOLING, "task": MAZE, "runs": 0}, "runs"),
        ({"modulator": COOLING, "task": MAZE, "epsilon": 0.1}, "no effect"),
    ],
)
def test_mistakes_are_named(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        grnm.explain(**arguments)
