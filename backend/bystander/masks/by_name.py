"""Making masks by name."""

from collections.abc import Mapping, Sequence

from bystander.data.generated_masks import MadeMask
from bystander.data.names import NameIndex, known_name
from bystander.data.photos import Photo
from bystander.edits.photo_set import BACKGROUND
from bystander.errors import BystanderError
from bystander.files import seed_of
from bystander.loading.data import LoadedData
from bystander.masks.makers import MaskMakers
from bystander.masks.options import MIN_THRESHOLD, FindOptions

SAMPLE_PHOTOS = 12


def new_names(data: LoadedData, typed: Sequence[str], class_map: Mapping[str, str]) -> dict[str, str]:
    """From the name that each is kept under to the words that it is looked for by.

    A class's name, be it the data's or the model's, is spelt as the data does, so that it becomes that class's region.
    """
    classes = NameIndex(data.dataset.classes)
    mapped = {word: classes.match(target) for output, target in class_map.items() for word in output.split(", ")}
    annotated = NameIndex({*data.dataset.objects, BACKGROUND} - set(data.made.searched))
    names = {
        classes.match(words) or mapped.get(NameIndex(mapped).match(words) or "") or words: words for words in typed
    }
    if taken := [name for name in names if annotated.match(name)]:
        raise BystanderError(
            f"{taken[0]!r} is taken: the data annotates it, or it is the background. Use another name; "
            "`bystander refine` turns annotated boxes into masks."
        )
    return names


def photos_to_search(data: LoadedData, options: FindOptions) -> list[Photo]:
    photos = data.photos
    if options.only_class:
        label = known_name(options.only_class, data.dataset.classes, "class")
        photos = [photo for photo in photos if label in photo.sample.labels]
    in_order = sorted(photos, key=lambda photo: seed_of("find", photo.digest))
    return in_order[: SAMPLE_PHOTOS if options.sample else options.limit]


def find_masks(
    makers: MaskMakers, photos: list[Photo], names: Mapping[str, str], options: FindOptions
) -> list[MadeMask]:
    found = makers.find(photos, names, MIN_THRESHOLD if options.sample else options.threshold)
    if options.outline and not options.sample:
        return makers.outlined(photos, found)
    return [made for own in found for made in own]
