"""Ask/tell optimizers for genomes and vectors. They know nothing of reinforcement learning."""
