"""Seeding torch for a while, with the caller's own random numbers left as they were."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch


@contextmanager
def seeded(seed: int, device: torch.device | None = None) -> Iterator[None]:
    """The CPU's generator, and one CUDA device's. `torch.manual_seed` would reseed those of all devices for good."""
    gpus = [device.index or 0] if device and device.type == "cuda" else []
    with torch.random.fork_rng(gpus, device_type="cuda"):
        for generator in (torch.default_generator, *(torch.cuda.default_generators[index] for index in gpus)):
            generator.manual_seed(seed)
        yield
