"""Stored results, ready to read and to show. Nothing here runs a model."""
