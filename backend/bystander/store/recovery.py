"""Opening audit.sqlite, and making it again from its text copy where it is damaged, gone or behind."""

import itertools
import logging
import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock

from bystander.errors import BystanderError
from bystander.store.database import DamagedDatabase, Database
from bystander.store.verdict_copy import VerdictCopy
from bystander.store.verdicts import Verdicts

log = logging.getLogger("bystander.store")


def open_database(path: Path) -> Database:
    if database := _unless_lost(path):
        _catch_up_with_copy(database)
        return database
    try:
        with FileLock(path.with_suffix(".recovery.lock")):
            # Another process may have been quicker.
            return _unless_lost(path) or _recovered(path)
    except OSError as error:
        raise BystanderError(
            f"{path} is damaged or gone, and cannot be made again here: {error.strerror}. "
            "Copy the audit to a folder that is writable, and open it there."
        ) from error


def damaged_copies(path: Path) -> list[Path]:
    """What recoveries have set aside."""
    return sorted(path.parent.glob(f"{path.name}.damaged-*[0-9]"))


def _catch_up_with_copy(database: Database) -> None:
    verdicts, path = Verdicts(database), database.path
    try:
        missing = verdicts.only_in_copy()
    except (BystanderError, OSError) as error:
        return log.warning("%s is whole, but its text copy cannot be read. %s", path, error)
    if missing and not os.access(path, os.W_OK):
        raise BystanderError(f"{path} lacks verdicts that its text copy has, and is read-only. Open a writable copy.")
    # None are new where another process was only in the midst of adding them.
    if missing and (count := verdicts.merge(missing)):
        log.warning("%s lacked verdicts of its text copy, which were put back: %d.", path, count)


def _unless_lost(path: Path) -> Database | None:
    copy = VerdictCopy(path).path
    has_copy = copy.is_file() and copy.stat().st_size > 0
    try:
        return None if has_copy and not path.exists() else Database(path)
    except DamagedDatabase:
        if not has_copy:
            raise
        return None


def _recovered(path: Path) -> Database:
    copy, said = VerdictCopy(path), ""
    saved = copy.read()
    with TemporaryDirectory(dir=path.parent, prefix=".") as folder:
        fresh = Path(folder) / path.name
        Verdicts(Database(fresh)).merge(saved)
        if path.exists():
            names = (path.with_name(f"{path.name}.damaged-{number}") for number in itertools.count(1))
            aside = shutil.copyfile(path, next(name for name in names if not name.exists()))
            said = f" The damaged file is now {aside.name}."
        # SQLite would play the old file's journal back into the new one.
        path.with_name(f"{path.name}-journal").unlink(missing_ok=True)
        fresh.replace(path)
    log.warning("%s was damaged or gone. Its verdicts were recovered from %s.%s", path, copy.path.name, said)
    return Database(path)
