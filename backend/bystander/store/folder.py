"""Where everything in an audit folder lives."""

import os
from pathlib import Path

from filelock import FileLock, Timeout

from bystander.blobs import Blobs
from bystander.config import FILE_NAME
from bystander.errors import BystanderError
from bystander.store.descriptions import Descriptions
from bystander.store.generated_masks import MadeMasks
from bystander.store.recovery import open_database
from bystander.store.regions import Regions
from bystander.store.results import Results
from bystander.store.runs import Runs
from bystander.store.verdicts import Verdicts


class AuditFolder:
    def __init__(self, path: Path) -> None:
        self.path = path.expanduser().resolve()
        if not (self.path / FILE_NAME).is_file():
            raise BystanderError(f"{self.path} has no {FILE_NAME}. Check the path, or run `bystander init`.")
        self.database_path = self.path / "audit.sqlite"
        if not (self.is_writable or self.database_path.exists()):
            raise self._read_only()
        database = open_database(self.database_path)
        self.verdicts = Verdicts(database)
        self.runs = Runs(database)
        self.preflights = Results(self.path / "results" / "preflights", keep=1)
        self.scans = Results(self.path / "results" / "scans", keep=2)
        self.slicings = Results(self.path / "results" / "slicings", keep=2)
        self.findings = Results(self.path / "results" / "findings", keep=2)
        self.concepts = Results(self.path / "results" / "concepts", keep=30)
        self.descriptions = Descriptions(self.path / "results" / "descriptions.sqlite")
        self.early_scans = Results(self.path / "results" / "early-scans", keep=2)
        self.regions = Regions(self.path / "results", self.verdicts)
        self.made = MadeMasks(self.path / "results" / "masks", self.verdicts, self.regions)
        self.mask_samples = Results(self.path / "results" / "mask-samples", keep=2)
        self.palettes = Results(self.path / "results" / "palettes", keep=2)
        self.comparisons = Results(self.path / "results" / "comparisons", keep=10)
        self.checks = Results(self.path / "results" / "checks")
        self.collections = Results(self.path / "results" / "collections", keep=2)
        self.repairs = Results(self.path / "results" / "repairs")
        self.thumbnails = Blobs(self.path / "results" / "thumbnails.sqlite")
        self.cache_path = self.path / "cache"
        self.features = Blobs(self.cache_path / "features.sqlite")
        self.jobs_path = self.path / "jobs"

    @property
    def is_writable(self) -> bool:
        return os.access(self.path, os.W_OK)

    def _read_only(self) -> BystanderError:
        return BystanderError(
            f"{self.path} is read-only, and this needs to write to it. Copy the audit to a folder that is writable."
        )

    def lock(self, name: str) -> FileLock:
        """The system frees it when its holder dies, so a held lock is a sign of life."""
        if not self.is_writable:
            raise self._read_only()
        self.jobs_path.mkdir(exist_ok=True)
        return FileLock(self.jobs_path / f"{name}.lock")

    def is_locked(self, name: str) -> bool:
        if not self.is_writable:
            return False
        try:
            # Long enough to outwait another process that is only looking.
            with self.lock(name).acquire(timeout=0.02, poll_interval=0.005):
                return False
        except Timeout:
            return True
