"""Bystander finds what an image classifier leans on that it should not, and repairs it."""

from os import PathLike
from typing import TYPE_CHECKING

from bystander.errors import BystanderError

if TYPE_CHECKING:
    from bystander.audit import Audit

__all__ = ["BystanderError", "open"]


def open(path: str | PathLike[str], *, device: str | None = None) -> "Audit":
    """Open the folder that holds an audit.toml. `device` defaults to the best there is."""
    from bystander.audit import Audit

    return Audit(path, device=device)
