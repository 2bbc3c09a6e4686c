"""Counterfactual edits, as small values that render without torch."""
