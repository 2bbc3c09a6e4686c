"""A repair's weights. Repairs differ in little but their heads, so `clean` packs an earlier one as that difference."""

import hashlib
import zipfile
import zlib
from pathlib import Path

import numpy as np
from pydantic import ValidationError
from safetensors import SafetensorError, safe_open

from bystander.files import file_digest, replacing
from bystander.records import Record
from bystander.store.results import Damaged


class _Header(Record):
    # The other repair's weights, from the folder of repairs.
    base: str
    sha256: str


def _damaged(path: Path, packed: Path | None = None) -> Damaged:
    """It is not to be deleted, since `clean` may have packed other repairs against it."""
    needed = f"Repair {packed.parent.name} is packed as its difference from that file. " if packed else ""
    return Damaged(path, f"{needed}Put an exported copy in its place, or run `bystander mitigate` again.")


def whole_weights(path: Path, sha256: str | None) -> Path:
    """Unpacked if need be, and checked."""
    if path.exists():
        _check(path, sha256)
        return path
    content = _unpacked(path)
    with replacing(path) as temporary:
        temporary.write_bytes(content)
    _packed(path).unlink(missing_ok=True)
    return path


def read_weights(path: Path, sha256: str | None) -> bytes:
    """Checked, and with nothing written."""
    return whole_weights(path, sha256).read_bytes() if path.exists() else _unpacked(path)


def _check(path: Path, sha256: str | None) -> None:
    """An older repair has no digest, and is checked by its own structure."""
    if not (file_digest(path) == sha256 if sha256 else _is_readable(path)):
        raise _damaged(path)


def pack(path: Path, base: Path, dry_run: bool) -> int:
    """Gives the bytes that are saved. `base` is a later repair's, so no two depend on each other."""
    content = path.read_bytes()
    header = _Header(base=f"{base.parent.name}/{base.name}", sha256=hashlib.sha256(content).hexdigest())
    packed = header.model_dump_json().encode() + b"\n" + zlib.compress(_difference(content, base.read_bytes()), 1)
    if 2 * len(packed) > len(content):
        return 0
    if not dry_run:
        with replacing(_packed(path)) as temporary:
            temporary.write_bytes(packed)
        path.unlink()
    return len(content) - len(packed)


def _packed(path: Path) -> Path:
    return path.with_name(f"{path.name}.packed")


def _unpacked(path: Path) -> bytes:
    try:
        line, _, packed = _packed(path).read_bytes().partition(b"\n")
        header, difference = _Header.model_validate_json(line), zlib.decompress(packed)
    except (OSError, ValidationError, zlib.error) as error:
        raise _damaged(path) from error
    # zlib has checked the difference, so any fault from here on is the base's.
    base = path.parent.parent / header.base
    if base.exists() or _packed(base).exists():
        content = _difference(difference, base.read_bytes() if base.exists() else _unpacked(base))
        if hashlib.sha256(content).hexdigest() == header.sha256:
            return content
    raise _damaged(base, path)


def _difference(content: bytes, base: bytes) -> bytes:
    """Its own inverse. The two are lined up at their ends, since their headers differ in length."""
    result, shared = np.frombuffer(content, np.uint8).copy(), min(len(content), len(base))
    result[len(content) - shared :] ^= np.frombuffer(base, np.uint8)[len(base) - shared :]
    return result.tobytes()


def _is_readable(path: Path) -> bool:
    if path.suffix.lower() != ".safetensors":
        return zipfile.is_zipfile(path)
    try:
        with safe_open(path, framework="numpy"):
            return True
    except SafetensorError:
        return False
