"""Ways to attach a modulator to an agent."""
