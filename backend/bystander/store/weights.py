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


def whole_weights(path: Path, sha256: str | None) -> Path:
    """Unpacked if need be, and checked."""
    if not path.exists():
        content = _content(path)
        with replacing(path) as temporary:
            temporary.write_bytes(content)
        _packed(path).unlink(missing_ok=True)
    check_weights(path, sha256)
    return path


def check_weights(path: Path, sha256: str | None) -> None:
    """An older repair has no digest, and is checked by its own structure."""
    if not path.exists():
        _content(path)
    elif not (file_digest(path) == sha256 if sha256 else _is_readable(path)):
        raise Damaged(path)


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


def _content(path: Path) -> bytes:
    if path.exists():
        return path.read_bytes()
    try:
        line, _, difference = _packed(path).read_bytes().partition(b"\n")
        header = _Header.model_validate_json(line)
        content = _difference(zlib.decompress(difference), _content(path.parent.parent / header.base))
    except (OSError, ValidationError, zlib.error) as error:
        raise Damaged(path) from error
    if hashlib.sha256(content).hexdigest() != header.sha256:
        raise Damaged(path)
    return content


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
