"""How the default modulator for Stable-Baselines3 is made, and how it is tested."""
