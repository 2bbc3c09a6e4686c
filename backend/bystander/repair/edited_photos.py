"""Writing edited photos out, for those who train with their own code."""

import shutil
from pathlib import Path

from PIL import Image

from bystander.data.coco_writer import CocoWriter
from bystander.edits.edit import Hide, Paste, Picture
from bystander.errors import BystanderError
from bystander.files import write_text
from bystander.findings.measurement import Meter
from bystander.findings.targets import Target
from bystander.loading.model import LoadedModel
from bystander.progress import tracked
from bystander.repair.augmenting import plan_of, training_edits
from bystander.repair.pairing import PicturePair, picture_pairs
from bystander.repair.plans import Move, has_main


def write_edited_photos(model: LoadedModel, targets: list[Target], folder: Path, fill: str) -> int:
    """Gives the number of pictures."""
    edits = [
        (target, move, index, picture, plan_of(target, model.exposure.fitting).added(move) / len(made))
        for target in targets
        for move, made in training_edits(model, target, fill).items()
        for index, picture in made.items()
    ]
    added = [each for target in targets if not target.has_masks for each in _with_cause_added(model, target)]
    if not edits and not added:
        raise BystanderError("Nothing that is labelled spurious can be edited. Use --photo-weights instead.")
    draft, writer = folder.with_name(f".{folder.name}.draft"), CocoWriter(list(model.data.dataset.objects))
    shutil.rmtree(draft, ignore_errors=True)
    (draft / "images").mkdir(parents=True)
    for number, (target, move, index, picture, weight) in enumerate(tracked(edits, "Writing photos", model.progress)):
        image, file_name = Image.fromarray(picture.render(model.data.frames)), f"{number:06}.png"
        image.save(draft / "images" / file_name)
        labels = _labels(model, target, move, index)
        writer.add_image(file_name, image.size, source=model.data.photos[index].name, weight=weight, labels=labels)
        _annotate(writer, model, target.main if move.changes_main else target.spurious, index, picture)
    for number, pair in enumerate(tracked(added, "Writing photos", model.progress), len(edits)):
        image, photo = Image.fromarray(pair.first.render(model.data.frames)), model.data.photos[pair.source]
        image.save(draft / "images" / (file_name := f"{number:06}.png"))
        writer.add_image(file_name, image.size, source=photo.name, weight=1.0, labels=sorted(photo.sample.labels))
    write_text(draft / "annotations.json", writer.text())
    draft.rename(folder)
    return len(edits) + len(added)


def _with_cause_added(model: LoadedModel, target: Target) -> list[PicturePair]:
    """A region or a look is added to training photos that lack it, as the scan does."""
    pairs = picture_pairs(Meter(model), target, model.exposure.fitting)
    return [pair for pair in pairs if pair.is_shift and pair.first.edit]


def _labels(model: LoadedModel, target: Target, move: Move, index: int) -> list[str]:
    labels, changed = model.data.photos[index].sample.labels, target.main if move.changes_main else target.spurious
    if model.task == "multiclass" and move.changes_main:
        return [target.main] if has_main(move.target) else sorted(set(model.outputs.classes) - {target.main})
    if model.task == "multiclass" or changed not in model.data.dataset.classes:
        return sorted(labels)
    return sorted(labels | {changed} if move.adds else labels - {changed})


def _annotate(writer: CocoWriter, model: LoadedModel, changed: str, index: int, picture: Picture) -> None:
    """One mask for each name, in the pixels of the model's input."""
    assert isinstance(picture.edit, Hide | Paste)
    layout, region = (
        model.data.photo_set.layout(index),
        picture.edit.region.decode(model.data.frames.geometry.width, model.data.frames.geometry.height),
    )
    for name in sorted(model.data.photos[index].sample.objects - {changed}):
        writer.add_mask(name, layout.extent(name).pixels & ~region)
    if isinstance(picture.edit, Paste) and changed in model.data.dataset.objects:
        writer.add_mask(changed, region)
