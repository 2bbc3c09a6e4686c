"""Choosing the device, and what it is good at."""

import torch

from bystander.errors import BystanderError


def choose_device(wanted: str | None) -> torch.device:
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
    return f"CPU, {torch.get_num_threads()} threads" if device.type == "cpu" else device.type.upper()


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
