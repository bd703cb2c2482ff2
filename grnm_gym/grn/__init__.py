"""The gene regulatory network, its signals and outputs, and the modulator that joins them."""
