"""Sentence captions and Grad-CAM for a slice's photos."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import numpy as np
import torch

from bystander.loading.model import LoadedModel
from bystander.models.classifier import Classifier
from bystander.models.fine_tuning import with_head
from bystander.models.helpers.captioner import Captioner
from bystander.progress import chunks
from bystander.slices.attribution import grad_cams

CAPTIONS_AT_ONCE = 4
CAPTION_SIDE = 512


def sentence_captions(model: LoadedModel, digests: Sequence[str]) -> Iterator[dict[str, str]]:
    """A few at a time, by digest."""
    model.progress("Loading the captioner", 0, 0)
    captioner, photos = Captioner(model.device), {photo.digest: photo for photo in model.data.photos}
    for part in chunks(digests, CAPTIONS_AT_ONCE, "Writing captions", model.progress):
        texts = captioner.captions([photos[digest].decode(CAPTION_SIDE) for digest in part])
        yield dict(zip(part, texts, strict=True))


def heat_maps(
    model: LoadedModel, classifier: Classifier, columns: Mapping[str, list[int]], wanted: Sequence[tuple[str, str]]
) -> dict[tuple[str, str], np.ndarray]:
    """For each class and photo; none for a classifier with no feature map. `columns` are its outputs for each class."""
    model.progress("Drawing Grad-CAM", 0, 0)

    def evidence(label: str, logits: torch.Tensor) -> torch.Tensor:
        if model.task == "multiclass":
            # Less what all outputs share, which says only that something is there.
            return logits.max() - logits.mean()
        own = logits[columns[label]].max()
        return own if own.sigmoid() >= model.outputs.thresholds[label] else -own

    frames = [model.data.frames(photo) for _, photo in wanted]
    maps = grad_cams(classifier, frames, [partial(evidence, label) for label, _ in wanted])
    return dict(zip(wanted, maps, strict=False))


def amplified_classifier(audited: Classifier, tensors: Mapping[str, torch.Tensor]) -> Classifier:
    head = audited.head
    assert head
    amplified = with_head(audited, *(tensors[f"{head.name}.{key}"].numpy() for key in ("weight", "bias")))
    amplified.module.load_state_dict(tensors, strict=False)
    return amplified
