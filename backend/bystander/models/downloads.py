"""Turning a failed model download into advice."""

from collections.abc import Iterator
from contextlib import contextmanager

from bystander.errors import BystanderError


@contextmanager
def downloading(source: str) -> Iterator[None]:
    try:
        yield
    # Hub clients raise their HTTP library's errors and their own, with no common base.
    except Exception as error:
        cause = next(iter(str(error).strip().splitlines()), type(error).__name__)
        raise BystanderError(
            f"Could not load or download {source}: {cause}\n"
            "Check its name, and that this machine can reach huggingface.co (HTTPS_PROXY and HF_ENDPOINT "
            "are honoured). Offline, copy ~/.cache/huggingface from a machine that has loaded the model, "
            "and set HF_HUB_OFFLINE=1."
        ) from error
