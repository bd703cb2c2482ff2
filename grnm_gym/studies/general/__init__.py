"""Evolving modulators that need no tuning, and testing them on tasks that they never saw."""
