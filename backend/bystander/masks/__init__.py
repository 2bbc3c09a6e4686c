"""Making masks for data that has none."""
