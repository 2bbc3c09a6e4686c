"""Making masks by name."""

from bystander.data.names import NameIndex
from bystander.errors import BystanderError
from bystander.files import seed_of
from bystander.loading.model import Work, open_bench
from bystander.masks.makers import MaskMakers, box_row, new_names, publish_masks
from bystander.models.helpers.detection import DETECTOR, MIN_SCORE
from bystander.progress import tracked
from bystander.store.made import BY_NAME

SAMPLE_PHOTOS = 12


def find(
    work: Work,
    names: list[str],
    threshold: float = 0.1,
    sample: bool = False,
    limit: int | None = None,
    only_class: str | None = None,
    outline: bool = False,
    subject: bool = False,
) -> None:
    """A `sample` keeps every faint find, for choosing the threshold on, and is no part of the audit's objects."""
    if subject and len(names) != 1:
        raise BystanderError("The subject is the one thing that all classes are kinds of. Give one name.")
    with open_bench(work) as bench:
        names, makers, photos = new_names(bench, names), MaskMakers(bench), bench.photos
        if only_class:
            classes = NameIndex(bench.dataset.classes)
            if (label := classes.match(only_class)) is None:
                raise BystanderError(f"This audit has no class called {only_class!r}. {classes.suggestion(only_class)}")
            photos = [photo for photo in photos if label in photo.sample.labels]
        photos = sorted(photos, key=lambda photo: seed_of("find", photo.digest))[: SAMPLE_PHOTOS if sample else limit]
        rows = []
        for photo in tracked(photos, "Finding objects", work.progress):
            found = [
                box_row(photo, name, box, score)
                for name, own in zip(names, makers.boxes(photo, names), strict=True)
                for *box, score in own.tolist()
                if score >= (MIN_SCORE if sample else threshold)
            ]
            rows += makers.outlined(photo, found) if outline and not sample else found
        summary = {"route": BY_NAME, "maker": DETECTOR, "names": names, "threshold": threshold, "subject": subject}
        publish_masks(work.folder.mask_samples if sample else work.folder.made.results, bench, photos, rows, summary)
