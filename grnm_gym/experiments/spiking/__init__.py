"""Populations of spiking agents: their lives, their evolution and the 2007 paper's study."""
