"""Whole lives of spiking agents."""
