"""Choosing the device, and what it is good at."""

import gc
import logging

import torch

from bystander.errors import BystanderError

THREADS = torch.get_num_threads()


def choose_device(wanted: str | None) -> torch.device:
    # A thread that sets its own count also sets the default for the threads that start after it.
    torch.set_num_threads(THREADS)
    is_free = wanted in (None, "auto")
    best = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    try:
        # A GPU that this build has no kernels for is found, and takes tensors, and fails only as it computes.
        ones = torch.ones(1, device=best if is_free else wanted)
        (ones + ones).item()
        return ones.device
    except (RuntimeError, AssertionError, ImportError) as error:
        problem = f"The device {best if is_free else wanted!r} cannot be used here: {str(error).splitlines()[0]}"
        if not is_free:
            raise BystanderError(f"{problem} Leave out --device to take the best one there is.") from error
    logging.getLogger("bystander").warning("%s The CPU takes its place.", problem)
    return torch.device("cpu")


def free_memory() -> None:
    """Torch keeps what it has once taken from a GPU, which an idle worker would deny to others."""
    gc.collect()
    if torch.cuda.is_initialized():
        torch.cuda.empty_cache()
    elif torch.backends.mps.is_available():
        torch.mps.empty_cache()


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
    """Threads that prepare pictures. On a CPU each also runs its own, which beats sharing out every batch."""
    return min(THREADS, 4 if device.type == "cpu" else 8)
