"""The scenes that the demo draws."""
