"""Ask/tell optimizers. They maximise any fitness, and know nothing of reinforcement learning."""
