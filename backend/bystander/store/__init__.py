"""The audit folder on disk."""
