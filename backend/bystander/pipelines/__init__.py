"""The long tasks, each joining data, model, method and store."""
