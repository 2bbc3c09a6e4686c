"""Writing a repaired model out of the audit."""

import shutil
from pathlib import Path

from bystander.audit.views import Repair
from bystander.config import Config
from bystander.errors import BystanderError
from bystander.files import file_digest, replacing

SUFFIXES = (".safetensors", ".pt", ".pth", ".ckpt", ".bin")


def export_weights(repair: Repair, out: Path, config: Config, overwrite: bool) -> Path:
    source = repair.weights
    if out.is_dir() or not out.suffix:
        out = out / source.name
    if out.suffix.lower() not in SUFFIXES:
        raise BystanderError(f"Cannot write weights as {out.suffix}. End the name in one of {', '.join(SUFFIXES)}.")
    if config.model and config.model.weights and out.resolve() == config.model.weights.resolve():
        raise BystanderError(f"{out} is the audited model, which is never written to. Choose another name.")
    try:
        with replacing(out) as temporary:
            _write(source, temporary)
            if out.exists() and not overwrite and file_digest(out) != file_digest(temporary):
                raise BystanderError(f"{out} already exists. Choose another name, or pass --force.")
    except OSError as error:
        raise BystanderError(f"Cannot write {out}: {error.strerror}. Choose another place.") from error
    return out


def _write(source: Path, out: Path) -> None:
    if source.suffix.lower() == out.suffix.lower():
        shutil.copyfile(source, out)
    else:
        from bystander.models.checkpoint import read_checkpoint

        read_checkpoint(source).save(out)
