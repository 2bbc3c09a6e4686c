"""Sentence captions and Grad-CAM for a slice's photos."""

from collections.abc import Sequence

from bystander.data.photos import decode_photo
from bystander.errors import BystanderError
from bystander.loading.model import Bench, Work, open_bench
from bystander.models.checkpoint import read_checkpoint
from bystander.models.classifier import Classifier
from bystander.models.fine_tuning import with_head
from bystander.models.helpers.captioner import Captioner
from bystander.progress import chunks
from bystander.slices.attribution import grad_cams
from bystander.store.results import Result

AMPLIFIED_FILE = "amplified.safetensors"
TOP_PHOTOS = 4
CAPTION_SIDE = 512
# A class and one photo of it.
Subject = tuple[str, str]


def describe(work: Work, label: str, photos: list[str]) -> None:
    with open_bench(work) as bench:
        _describe(bench, [(label, photo) for photo in photos])


def describe_top_slices(bench: Bench, count: int) -> None:
    result = _slicing(bench)
    members = result.table("members").set_index("id")["photos"]
    top = result.summary["slices"][:count]
    _describe(bench, [(each["label"], photo) for each in top for photo in members[each["id"]][:TOP_PHOTOS]])


def _slicing(bench: Bench) -> Result:
    result = bench.work.folder.slicings.latest()
    if result is None or result.summary["model"]["digest"] != bench.classifier.digest:
        raise BystanderError("This model has not been sliced. Run `bystander slice` first.")
    return result


def _describe(bench: Bench, subjects: Sequence[Subject]) -> None:
    result, stored = _slicing(bench), bench.work.folder.descriptions
    paths = {photo.digest: photo.sample.path for photo in bench.photos}
    subjects = [(label, photo) for label, photo in subjects if photo in paths]
    _add_heat_maps(bench, result, subjects)
    photos = list(dict.fromkeys(photo for _, photo in subjects))
    known = {*stored.captions(photos), *result.table("captions")["photo"]}
    if wanted := [photo for photo in photos if photo not in known]:
        bench.work.progress("Loading the captioner", 0, 0)
        captioner = Captioner(bench.features.runner.device)
        for part in chunks(wanted, TOP_PHOTOS, "Writing captions", bench.work.progress):
            texts = captioner.captions([decode_photo(paths[photo], photo, CAPTION_SIDE) for photo in part])
            stored.add_captions(dict(zip(part, texts, strict=True)))


def _add_heat_maps(bench: Bench, result: Result, subjects: Sequence[Subject]) -> None:
    stored, decisions = bench.work.folder.descriptions, bench.decisions
    models = [(bench.classifier.digest, bench.classifier, decisions.columns)]
    if amplified := _amplified_model(bench, result):
        columns = {name: [column] for column, name in enumerate(decisions.classes)}
        models.append((result.summary["amplifier"]["digest"], amplified, columns))
    for digest, model, outputs in models:
        if wanted := [each for each in subjects if stored.heat_map(digest, *each) is None]:
            bench.work.progress("Drawing Grad-CAM", 0, 0)
            frames, columns_of = [bench.frames(photo) for _, photo in wanted], [outputs[label] for label, _ in wanted]
            for subject, heat in zip(wanted, grad_cams(model, frames, columns_of), strict=False):
                stored.add_heat_map(digest, *subject, heat)


def _amplified_model(bench: Bench, result: Result) -> Classifier | None:
    if not (head := bench.classifier.head):
        return None
    tensors = read_checkpoint(result.path / AMPLIFIED_FILE).tensors
    model = with_head(bench.classifier, *(tensors[f"{head.name}.{key}"].numpy() for key in ("weight", "bias")))
    model.module.load_state_dict(tensors, strict=False)
    return model
