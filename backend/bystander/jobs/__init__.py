"""The durable queue and the worker."""
