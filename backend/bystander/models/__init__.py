"""Loaders and batched inference: every source becomes one Classifier."""
