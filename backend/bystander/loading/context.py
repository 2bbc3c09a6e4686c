"""What every job is given."""

import time
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from bystander.config import FILE_NAME, Config, ModelConfig
from bystander.edits.looks import OwnLook
from bystander.errors import BystanderError
from bystander.progress import Progress
from bystander.store.folder import AuditFolder

if TYPE_CHECKING:
    from bystander.models.classifier import Network


@dataclass(frozen=True)
class JobContext:
    folder: AuditFolder
    config: Config
    device: str | None
    progress: Progress
    # Closed as the job ends.
    resources: ExitStack
    # A module that was handed over in Python. It stands in for the source in audit.toml.
    network: "Network | None" = None
    # Functions that were handed over in Python.
    own_looks: tuple[OwnLook, ...] = ()
    began_ns: int = field(default_factory=time.time_ns)

    @property
    def model_config(self) -> ModelConfig:
        if self.config.model is None:
            raise BystanderError(
                f"{self.folder.path / FILE_NAME} has no [model]. Add yours, or run `bystander train` for a baseline."
            )
        return self.config.model
