"""Evaluating, tuning, evolving and comparing modulators."""
