"""Repair plans, head retraining and the metrics that score them."""
