"""Gymnasium environments. Importing this package loads no numba; making an env does."""
