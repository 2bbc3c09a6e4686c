"""Starting an audit: init, the preflight, a baseline and the demo."""
