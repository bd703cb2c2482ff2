"""Evolve a modulator with GRNEAT's ask/tell loop, scoring each genome on a wrapped agent.

`grnm.evolve` does this far faster. Write the loop yourself when you need a fitness of your own.
"""

import gymnasium as gym

import grnm_gym as grnm

SIGNALS = ["constant", "experience", "surprise"]
OUTPUTS = ["alpha", "lam", "epsilon"]


def score(genome: grnm.Genome, seed: int) -> float:
    """One life: the mean return of a new agent over its first 15 episodes."""
    env = gym.make("grnm/CostMaze-v0", max_episode_steps=150)
    agent = grnm.Sarsa(env, seed=seed)
    env = grnm.Neuromodulation(env, grnm.Modulator(genome, SIGNALS, OUTPUTS), agent=agent)
    return grnm.train(agent, env, episodes=15, seed=seed).returns.mean()


# The extra output protein is the normaliser.
optimizer = grnm.GRNEAT(len(SIGNALS), len(OUTPUTS) + 1, population=20, duplicates=0, seed=0)
for generation in range(5):
    genomes = optimizer.ask()
    fitness = [score(genome, seed=generation) for genome in genomes]  # all get the same seed
    optimizer.tell(fitness)
    print(f"generation {generation + 1}: best {max(fitness):.1f}, worst {min(fitness):.1f}")

unseen = [score(optimizer.best, seed) for seed in range(100, 110)]
print(f"on unseen seeds: {sum(unseen) / len(unseen):.1f}")
grnm.Modulator(optimizer.best, SIGNALS, OUTPUTS).save("maze.json")
