"""Ask/tell optimizers. They know nothing of reinforcement learning."""
