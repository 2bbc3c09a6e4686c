"""Starting the dashboard, and guarding it."""
