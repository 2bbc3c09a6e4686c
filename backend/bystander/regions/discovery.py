"""From photos and their classes to named regions."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

import numpy as np
import torch

from bystander.data.names import NameIndex
from bystander.data.photos import Photo
from bystander.eta import long_step
from bystander.files import seed_of
from bystander.inference.patches import Patches, unit
from bystander.progress import Progress
from bystander.regions.clusters import MIN_PHOTOS, centrality_of, cluster_patches, usual_size
from bystander.regions.describing import clear_examples, score_words
from bystander.regions.detectors import Detector, fit_detectors, outline
from bystander.regions.naming import (
    CLASSES,
    Candidate,
    Word,
    built_in_words,
    choose_name,
    distinct_names,
)
from bystander.verdicts import SavedRegion

MAX_EXPLORED = 1500
MAX_REGIONS = 80
RIVAL_CLASSES = 2
# A cluster is no news if known regions claim this share of its patches.
KNOWN_SHARE = 0.4
# A detector that mostly fires outside its own cluster has caught nothing in particular.
MIN_PRECISION = 0.25


def photos_to_explore(photos: Sequence[Photo]) -> list[Photo]:
    """A seeded sample that takes from each class in turn, so that a small class is not lost in it."""
    distinct = sorted(
        {photo.digest: photo for photo in photos}.values(), key=lambda each: seed_of("region", each.digest)
    )
    seen: Counter[frozenset[str]] = Counter()
    turns = []
    for photo in distinct:
        turns.append(seen[photo.sample.labels])
        seen[photo.sample.labels] += 1
    return [distinct[at] for at in np.argsort(turns, kind="stable")[:MAX_EXPLORED]]


def discover_regions(
    photos: Sequence[Photo],
    patches: Patches,
    known: Sequence[SavedRegion],
    taken: Collection[str],
    class_words: Mapping[str, str],
    device: torch.device,
    progress: Progress,
) -> list[SavedRegion]:
    """Those that are not `known` yet, the commonest first. None but the class itself gets a name that is `taken`."""
    photos = photos_to_explore(photos)
    if len(photos) < MIN_PHOTOS:
        return []
    with long_step(0.6):
        features = np.stack(list(patches.of(photos, "Looking for regions")))
    progress("Grouping regions", 0, 0)
    of_patch = cluster_patches(features, _rarest_class(photos))
    detectors, centrality = fit_detectors(features, of_patch), centrality_of(of_patch, of_patch.max() + 1)
    found = [[detector.scores(points) for detector in detectors] for points in map(unit, features)]
    areas = np.array([[0 if scores is None else scores.clip(0).sum() for scores in row] for row in found])
    claimed, counts = _claimed(features, known), (areas > 0).sum(axis=0)
    kept = [
        number
        for number in np.argsort(-counts, kind="stable").tolist()
        if counts[number] >= MIN_PHOTOS
        and claimed[of_patch == number].mean() < KNOWN_SHARE
        and _precision([row[number] for row in found], of_patch == number) >= MIN_PRECISION
    ][:MAX_REGIONS]
    if not kept:
        return []
    candidates = [
        Candidate(has, centrality[number], usual_size(of_patch == number), _usual_classes(photos, has))
        for number, has in zip(kept, (areas[:, kept] > 0).T, strict=True)
    ]
    examples = [
        [(photos[at], outline(scores, photos[at].size)) for at in chosen if (scores := found[at][number]) is not None]
        for number, chosen in ((number, clear_examples(areas[:, number])) for number in kept)
    ]
    rivals = sorted({name for candidate in candidates for name in candidate.classes})
    words = [
        *built_in_words(),
        *(Word(name, CLASSES, (class_words.get(name, name).replace("_", " "),)) for name in rivals),
    ]
    classes = NameIndex({label for photo in photos for label in photo.sample.labels})
    with long_step(0.7):
        scores = score_words(examples, words, device, progress)
    namings = [choose_name(each, words, row, classes) for each, row in zip(candidates, scores, strict=True)]
    return [
        SavedRegion(
            name=name,
            own_name=naming.own_name if naming.is_class else name,
            is_class=naming.is_class,
            detector=detectors[number].to_text(),
        )
        for number, naming, name in zip(kept, namings, distinct_names(namings, candidates, taken), strict=True)
    ]


def _rarest_class(photos: Sequence[Photo]) -> np.ndarray:
    """A number for each photo."""
    counts = Counter(label for photo in photos for label in photo.sample.labels)
    rarest = [min(photo.sample.labels, key=lambda label: (counts[label], label), default="") for photo in photos]
    return np.unique(rarest, return_inverse=True)[1]


def _usual_classes(photos: Sequence[Photo], present: np.ndarray) -> list[str]:
    counts = Counter(label for at in np.flatnonzero(present).tolist() for label in sorted(photos[at].sample.labels))
    return [name for name, _ in counts.most_common(RIVAL_CLASSES)]


def _precision(found: Sequence[np.ndarray | None], members: np.ndarray) -> float:
    hits = [own[scores.ravel() > 0] for scores, own in zip(found, members, strict=True) if scores is not None]
    return float(np.concatenate(hits).mean())


def _claimed(features: np.ndarray, known: Sequence[SavedRegion]) -> np.ndarray:
    if not known:
        return np.zeros(features.shape[:2], dtype=bool)
    weights = np.stack([Detector.from_text(region.detector).weights for region in known])
    return np.stack([(unit(photo) @ weights[:, :-1].T + weights[:, -1] > 0).any(axis=1) for photo in features])
