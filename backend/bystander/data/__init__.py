"""Readers: every format becomes one Dataset."""
