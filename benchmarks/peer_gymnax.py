"""Times gymnax's vectorised envs, compiled and stepped from Python. Prints JSON."""

import json

import gymnax
import jax
import numpy as np

from benchmarks.timing import Work, seconds_per_step

CALLS = 200


def stepping(name: str, envs: int) -> Work:
    env, settings = gymnax.make(name)
    key = jax.random.key(0)
    _, state = jax.vmap(env.reset, (0, None))(jax.random.split(key, envs), settings)
    # The keys and actions are made beforehand, so that only the env is timed, as for ours.
    keys = list(jax.random.split(key, (CALLS, envs)))
    actions = list(jax.numpy.asarray(np.random.default_rng(0).integers(3, size=(CALLS, envs))))
    step = jax.jit(jax.vmap(lambda key, state, action: env.step(key, state, action, settings)))

    def work() -> int:
        nonlocal state
        for each_key, action in zip(keys, actions, strict=True):
            state = step(each_key, state, action)[1]
        jax.block_until_ready(state)
        return CALLS * envs

    return work


def fastest(name: str, envs: int) -> float:
    return seconds_per_step(stepping(name, envs))


if __name__ == "__main__":
    # On one core, handing each call to another thread only costs.
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    names = {"MountainCar": "MountainCar-v0", "Acrobot": "Acrobot-v1"}
    print(json.dumps({f"{t} {n}": fastest(names[t], n) for t in names for n in (4, 64, 1024)}))
