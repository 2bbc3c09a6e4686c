"""`clean`: what takes room in an audit, and freeing what can be rebuilt."""

import shutil
from collections.abc import Iterable
from contextlib import nullcontext, suppress
from pathlib import Path

import pandas as pd
from filelock import Timeout

from bystander.errors import BystanderError
from bystander.jobs.running import WORK_LOCK
from bystander.release.results import StoredWeights
from bystander.store.folder import AuditFolder
from bystander.store.results import Damaged
from bystander.store.weights import pack, whole_weights


def clean(folder: AuditFolder, dry_run: bool) -> pd.DataFrame:
    try:
        with nullcontext() if dry_run else folder.lock(WORK_LOCK).acquire(timeout=0.2):
            return pd.DataFrame(_cleaned(folder, dry_run), columns=["part", "bytes", "freed"])
    except Timeout as error:
        raise BystanderError("A job is working on this audit. Clean it once that has ended.") from error


def _cleaned(folder: AuditFolder, dry_run: bool) -> list[tuple[str, int, int]]:
    results = folder.path / "results"
    replaced = [*folder.early_scans.all(), *folder.scans.all()[1:], *folder.slicings.all()[1:]]
    spare = {
        "Cached features and edits": [folder.cache_path],
        "Replaced and unfinished results": [*(each.path for each in replaced), *results.glob("*/.draft")],
    }
    rows = [(part, _size(paths), _size(paths)) for part, paths in spare.items()]
    repairs, thumbnails = _size(each.path for each in folder.repairs.all()), _size([results / "thumbnails.sqlite"])
    whole, in_results = _size([folder.path]), _size([results])
    for path in () if dry_run else (path for paths in spare.values() for path in paths):
        shutil.rmtree(path, ignore_errors=True)
    return [
        *rows,
        ("Repairs", repairs, _pack_earlier_repairs(folder, dry_run)),
        ("Thumbnails, for review without the photos", thumbnails, 0),
        ("Findings and masks", in_results - rows[1][1] - repairs - thumbnails, 0),
        ("Verdicts, settings, baselines and the rest", whole - in_results - rows[0][1], 0),
    ]


def _pack_earlier_repairs(folder: AuditFolder, dry_run: bool) -> int:
    whole = []
    for repair in folder.repairs.all():
        with suppress(Damaged):
            stored = repair.summary(StoredWeights)
            if (path := repair.path / stored.weights_file).exists():
                whole.append(whole_weights(path, stored.weights_sha256))
    return sum(pack(path, whole[0], dry_run) for path in whole[1:])


def _size(paths: Iterable[Path]) -> int:
    total = 0
    for file in (each for path in paths for each in (path, *path.rglob("*"))):
        # A running job's temporary files come and go.
        with suppress(FileNotFoundError):
            total += 0 if file.is_dir() else file.lstat().st_size
    return total
