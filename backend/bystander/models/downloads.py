"""Loading other people's models: quietly, and with advice when a download fails."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from bystander.errors import BystanderError


class Unavailable(BystanderError):
    """A pretrained model could not be had."""


@contextmanager
def downloading(source: str, host: str = "huggingface.co", cache: str = "huggingface") -> Iterator[None]:
    try:
        yield
    except BystanderError:
        raise
    # Hub clients raise their HTTP library's errors and their own, with no common base.
    except Exception as error:
        cause = next(iter(str(error).strip().splitlines()), type(error).__name__)
        offline = ", and set HF_HUB_OFFLINE=1" if cache == "huggingface" else ""
        raise Unavailable(
            f"Could not load or download {source}: {cause}\n"
            f"Check its name, and that this machine can reach {host} (HTTPS_PROXY is honoured). "
            f"Offline, copy ~/.cache/{cache} from a machine that has loaded the model{offline}."
        ) from error


def quiet_transformers() -> Any:
    """Imported late, since that takes seconds; its own progress bars would garble ours."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers
