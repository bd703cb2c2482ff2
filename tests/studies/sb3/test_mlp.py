"""The compiled network against torch's autograd and optimizers."""

import numpy as np
import pytest
import torch

from grnm_gym.compiled.jit import kernel, records
from grnm_gym.studies.sb3 import mlp

INPUTS, OUTPUTS = 3, 2


def _train(nets, adam):
    mlp.forward(nets[0])
    mlp.backward(nets[0])
    norm = mlp.squared_gradient(nets[0])
    mlp.descend(nets[0], 0.01, 0.5, adam, 1e-5)
    return norm


def torch_forward(rows, x, relu):
    def activated(x):
        return x.relu() if relu else (x := x.clamp(-3, 3)) * (27 + x * x) / (27 + 9 * x * x)

    first = activated(x @ rows[:INPUTS] + rows[mlp.SECOND - 1])
    second = activated(first @ rows[mlp.SECOND : mlp.LAST - 1] + rows[mlp.LAST - 1])
    return rows[mlp.LAST : mlp.LAST + OUTPUTS] @ second + rows[-1, :OUTPUTS]


@pytest.mark.parametrize(("relu", "adam"), [(True, True), (True, False), (False, True)])
def test_training_follows_torch(relu, adam):
    rng, nets = np.random.default_rng(0), records(mlp.MLP)
    net = nets[0]
    mlp.initialise(net, INPUTS, OUTPUTS, None if relu else 1.0, rng)
    rows = torch.tensor(net["weights"].reshape(mlp.ROWS, -1), requires_grad=True)
    optimizer = (torch.optim.Adam if adam else torch.optim.RMSprop)([rows], lr=0.01, eps=1e-5)
    # The tanh is approximate, and its derivative is taken to be the true one's.
    for _ in range(5 if relu else 1):
        x, error = rng.normal(size=INPUTS), rng.normal(size=OUTPUTS)
        net["input"][:INPUTS], net["error"][:OUTPUTS] = x, error
        norm = kernel(_train, nets, True)(nets, adam)
        output = torch_forward(rows, torch.tensor(x), relu)
        optimizer.zero_grad()
        (0.5 * output @ torch.tensor(error)).backward()
        optimizer.step()
        np.testing.assert_allclose(net["output"][:OUTPUTS], output.detach(), atol=1e-10)
        assert norm == pytest.approx(4 * float((rows.grad**2).sum()), rel=1e-9 if relu else 0.1)
    if relu:
        np.testing.assert_allclose(net["weights"], rows.detach().ravel(), atol=1e-10)
