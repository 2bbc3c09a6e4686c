"""Choosing the device, and what it is good at."""

import torch

from bystander.errors import BystanderError

THREADS = torch.get_num_threads()


def choose_device(wanted: str | None) -> torch.device:
    # A thread that sets its own count also sets the default for the threads that start after it.
    torch.set_num_threads(THREADS)
    if wanted in (None, "auto"):
        wanted = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    try:
        return torch.zeros(1, device=wanted).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise BystanderError(
            f"The device {wanted!r} cannot be used here: {str(error).splitlines()[0]} "
            "Leave out --device to take the best one there is."
        ) from error


def describe_device(device: torch.device) -> str:
    if device.type == "cuda":
        return f"{torch.cuda.get_device_name(device)} ({device})"
    return f"CPU, {THREADS} threads" if device.type == "cpu" else device.type.upper()


def half_precision_of(device: torch.device) -> torch.dtype | None:
    """The 16-bit type that this hardware computes natively."""
    if device.type != "cpu":
        return torch.float16
    capabilities = torch.cpu.get_capabilities()
    native = any(capabilities.get(name) for name in ("avx512_bf16", "amx_bf16"))
    return torch.bfloat16 if native else None


def batch_size_for(device: torch.device) -> int:
    # Small batches stay in a CPU's cache.
    return {"cpu": 8, "cuda": 256}.get(device.type, 64)


def lanes_for(device: torch.device) -> int:
    """Threads that each prepare pictures and run them. On a CPU that beats sharing out every batch."""
    return min(THREADS, 4 if device.type == "cpu" else 8)
