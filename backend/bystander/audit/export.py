"""Writing things out of the audit, and never over a file of the user's."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from bystander.config import Config
from bystander.errors import BystanderError
from bystander.files import new_file, read_text, write_new
from bystander.models.card import METADATA_KEY, card_path
from bystander.views.results import Repair

SUFFIXES = (".safetensors", ".pt", ".pth", ".ckpt", ".bin")


def export_weights(repair: Repair, out: Path, config: Config, overwrite: bool) -> Path:
    """With their card beside them. A folder also gets the files that the model's library needs beside its weights."""
    content, source, is_folder = repair.read_weights(), repair.stored_weights, out.is_dir() or not out.suffix
    out = out / source.name if is_folder else out
    if out.suffix.lower() not in SUFFIXES:
        raise BystanderError(f"Cannot write weights as {out.suffix}. End the name in one of {', '.join(SUFFIXES)}.")
    if out.resolve() in repair.input_paths() or (config.model and config.model.weights == out.absolute()):
        raise BystanderError(f"{out} is the audited model, which is never written to. Choose another name.")
    with new_file(out, overwrite) as temporary:
        if source.suffix.lower() == out.suffix.lower():
            temporary.write_bytes(content)
        else:
            from bystander.models.checkpoint import read_checkpoint

            card = {METADATA_KEY: read_text(card_path(source))} if card_path(source).exists() else {}
            with TemporaryDirectory(dir=temporary.parent, prefix=".") as folder:
                (unpacked := Path(folder, source.name)).write_bytes(content)
                checkpoint = read_checkpoint(unpacked, config.model.weights_key if config.model else None)
                replace(checkpoint, metadata=checkpoint.metadata | card).save(temporary)
    if card_path(source).exists():
        write_new(card_path(out), card_path(source).read_bytes(), overwrite=True)
    else:
        # A repair of format 1 has none, and must not be taken for the one whose file it replaces.
        card_path(out).unlink(missing_ok=True)
    for name in repair.summary.companions if is_folder else ():
        write_new(out.with_name(name), source.with_name(name).read_bytes(), overwrite)
    return out
