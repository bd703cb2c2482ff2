"""Give a spiking agent a neuromodulator of your own, plot its spikes, and measure the effect."""

import gymnasium as gym

import grnm_gym as grnm

calming = grnm.Architecture([grnm.Pathway("output", "middle", "inhibitory", "probability")])

env = gym.make("grnm/Homeostasis-v0", swap_at=40)
agent = grnm.SpikingAgent(env, seed=0, architecture=calming)
grnm.plot_spikes(agent, env, turns=80).save("spikes.png")

for strength in (0, 3, 30):
    design = agent.design.changed(receptor_strength=strength)
    lives = grnm.evaluate_spiking(architecture=design, swap_at=500)
    print(
        f"strength {strength:2}: entropy {lives.entropy.mean():.2f} bits, "
        f"income after the swap {lives.income(500, 550).mean():.2f}"
    )
