"""Families of generated tasks, for evolving modulators that suit tasks they have never seen.

Each class builds one task from a seed: its physics or layout, its rewards and its protocol.
"""
