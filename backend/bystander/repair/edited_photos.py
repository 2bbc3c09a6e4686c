"""Writing SPIRE's edited photos out, for those who train with their own code."""

import shutil
from pathlib import Path

from PIL import Image

from bystander.data.coco_writer import CocoWriter
from bystander.edits.edit import GREY_FILL, Paste, Picture, render
from bystander.errors import BystanderError
from bystander.files import write_text
from bystander.loading.model import Bench, Work, open_bench
from bystander.progress import tracked
from bystander.repair.plans import Move, has_main
from bystander.repair.targets import Target, labelled_spurious, targets_of


def augment(work: Work, out: str, fill: str = GREY_FILL) -> int:
    """Gives the number of pictures."""
    folder, labelled = Path(out), labelled_spurious(work)
    if folder.exists():
        raise BystanderError(f"{folder} already exists. Name a new folder for the edited photos.")
    with open_bench(work) as bench:
        edits = [
            (target, move, index, picture, target.plan(bench.exposure.fitting).added(move) / len(made))
            for target in targets_of(bench, labelled)
            for move, made in target.training_edits(bench, fill).items()
            for index, picture in made.items()
        ]
        if not edits:
            raise BystanderError("Nothing that is labelled spurious has masks to edit. Export the weights CSV instead.")
        draft, writer = folder.with_name(f".{folder.name}.draft"), CocoWriter(list(bench.dataset.objects))
        shutil.rmtree(draft, ignore_errors=True)
        (draft / "images").mkdir(parents=True)
        for number, (target, move, index, picture, weight) in enumerate(
            tracked(edits, "Writing photos", work.progress)
        ):
            image = Image.fromarray(render(picture, bench.frames))
            image.save(draft / "images" / f"{number:06}.png")
            labels = _labels(bench, target, move, index)
            writer.add_image(
                f"{number:06}.png", image.size, source=bench.photos[index].name, weight=weight, labels=labels
            )
            _annotate(writer, bench, target.main if move.changes_main else target.spurious, index, picture)
        write_text(draft / "annotations.json", writer.text())
        draft.rename(folder)
    return len(edits)


def _labels(bench: Bench, target: Target, move: Move, index: int) -> list[str]:
    labels, changed = bench.photos[index].sample.labels, target.main if move.changes_main else target.spurious
    if bench.task == "multiclass" and move.changes_main:
        return [target.main] if has_main(move.target) else sorted(set(bench.decisions.classes) - {target.main})
    if bench.task == "multiclass" or changed not in bench.dataset.classes:
        return sorted(labels)
    return sorted(labels | {changed} if move.adds else labels - {changed})


def _annotate(writer: CocoWriter, bench: Bench, changed: str, index: int, picture: Picture) -> None:
    """One mask for each name, in the pixels of the model's input."""
    assert picture.edit
    layout, region = bench.cast.layout(index), picture.edit.region.decode(bench.geometry.width, bench.geometry.height)
    for name in sorted(bench.photos[index].sample.objects - {changed}):
        writer.add_mask(name, layout.extent(name).pixels & ~region)
    if isinstance(picture.edit, Paste) and changed in bench.dataset.objects:
        writer.add_mask(changed, region)
