"""The float32 arithmetic, against NumPy's float64 and on other processors."""

import platform

import numpy as np
import pytest

import grnm_gym as grnm

# The kernels for one update's arithmetic, without the loop, which takes longer to compile.
PASSES = """
import numpy as np, grnm_gym as grnm
from grnm_gym.agents.neural.mlp import backward, forward
from grnm_gym.compiled.linking import linked
agent = grnm.PPO("Acrobot-v1", 0, policy_kwargs={"net_arch": [70, 20], "ortho_init": False})
layers, memory, size = agent._layout.layers, agent._memory, agent._layout.size
inputs = memory[layers["source"][0] :][: 64 * 64].reshape(64, 64)
inputs[:, :6] = np.sin(np.arange(384)).reshape(64, 6)
for rule, rest in ((forward, (0,)), (backward, (size, False))):
    linked(rule, layers, memory, 0, 23, *rest)(layers, memory, 0, 23, *rest)
gradient = memory[size : 2 * size]
"""


def test_tanh_is_right_to_float32s_rounding():
    agent = grnm.A2C("grnm/Pendulum-v0", 0, policy_kwargs={"net_arch": [1]})
    for name, view in agent._layout.views(agent._memory).items():
        view[:] = name.endswith("weight")
    x = np.concatenate([np.linspace(-12, 12, 5001), 10.0 ** np.arange(-20, 30)]).astype(np.float32)
    np.testing.assert_allclose(agent.values(np.outer(x, [1, 0, 0])), np.tanh(x, dtype=float), 5e-7)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it names an x86 processor")
def test_a_processor_without_avx_finds_the_same_gradient(run_python, monkeypatch):
    here = {}
    exec(PASSES, here)
    monkeypatch.setenv("NUMBA_CPU_NAME", "x86-64")
    monkeypatch.setenv("NUMBA_CPU_FEATURES", "+sse2")
    there = np.array(run_python("-c", PASSES + "print(*gradient)").split(), float)
    assert np.count_nonzero(there) > 1900
    np.testing.assert_allclose(here["gradient"], there, atol=1e-5)
