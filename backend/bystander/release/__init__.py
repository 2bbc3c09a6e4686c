"""Comparing models, and the gate."""
