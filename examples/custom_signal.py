"""Evolve a modulator that reads a signal of your own: whether the agent has walked into a wall.

A Python signal runs on every step, so lives are stepped from Python. This search is tiny, so
that it ends in seconds. A real one needs about a hundred times as many lives.
"""

import gymnasium as gym

import grnm_gym as grnm

TASK = grnm.Task("grnm/CostMaze-v0", episodes=12, max_steps=400)


def blocked(agent, step):
    """Any function of the agent and the last step will do, if it gives a number from 0 to 1."""
    return step.next_observation == step.observation


signals = {"blocked": blocked}
modulator = grnm.evolve(
    [TASK],
    signals=["constant", "experience", "blocked"],
    custom_signals=signals,
    generations=4,
    population=16,
    runs=1,
    seed=0,
    workers=1,
).best

result = grnm.evaluate(TASK, modulator, custom_signals=signals, runs=20, workers=1)
print(f"evolved, on new seeds: {result.mean:.1f}")
print(f"the agent's defaults:  {grnm.evaluate(TASK, runs=20).mean:.1f}")

# The file names the signal. Whoever uses it supplies the function.
modulator.save("blocked.json")
env = gym.make("grnm/CostMaze-v0")
agent = grnm.Sarsa(env, seed=0)
env = grnm.Neuromodulation(env, "blocked.json", agent=agent, custom_signals=signals)
grnm.train(agent, env, episodes=5, seed=0)
print("last signals:", {name: round(value, 2) for name, value in env.signals.items()})
