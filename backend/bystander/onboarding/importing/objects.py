"""DataFrames and data sets from Python, as one table of photos."""

import copy
import hashlib
import io
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from bystander.data.formats.columns import LABEL_NAMES
from bystander.data.formats.locate import has_photo_suffix, split_named_in
from bystander.data.names import listing, plain
from bystander.errors import BystanderError
from bystander.files import write_new

Row = dict[str, object]


def import_objects(data: object, folder: Path, classes: Sequence[str] = ()) -> Path:
    """Gives the table. `classes` name the labels that are numbers, where the data has no names for them."""
    if not isinstance(data, Mapping):
        table = _table(data, folder, classes)
    elif unknown := [repr(key) for key in data if not split_named_in(str(key))]:
        raise BystanderError(f"The data has the splits {listing(unknown)}. Keep only train, val and test.")
    else:
        parts = (_table(each, folder, classes).assign(split=split_named_in(str(key))) for key, each in data.items())
        table = pd.concat([pd.DataFrame(), *parts])
    if table.empty:
        raise BystanderError("The data has no photos.")
    return _stored(table.to_csv(index=False).encode(), folder, "labels-{}.csv")


def _table(data: Any, folder: Path, classes: Sequence[str]) -> pd.DataFrame:
    if isinstance(data, pd.DataFrame):
        table = data.reset_index() if any(data.index.names) else data
        return table.apply(lambda column: column.map(lambda cell: _cell(cell, folder)))
    if hasattr(data, "features") and hasattr(data, "cast_column"):
        return pd.DataFrame(_of_hugging_face(data, folder, classes))
    if isinstance(data, str | os.PathLike) or not (hasattr(data, "__len__") and hasattr(data, "__getitem__")):
        raise BystanderError(
            f"The data is a {type(data).__name__}. Give one path, a DataFrame, or a Dataset with a length, such as a "
            "DataLoader's `dataset`; or a dictionary of those objects by split."
        )
    return pd.DataFrame(_of_dataset(data, range(len(data)), folder, classes))


def _of_dataset(data: Any, places: Sequence[int], folder: Path, classes: Sequence[str]) -> Iterator[Row]:
    if hasattr(data, "indices") and hasattr(data, "dataset"):
        yield from _of_dataset(data.dataset, [int(data.indices[at]) for at in places], folder, classes)
        return
    names, data = getattr(data, "classes", None), copy.copy(data)
    # The photos are wanted as they are, before any augmentation.
    for key in {"transform", "transforms"} & set(getattr(data, "__dict__", ())):
        setattr(data, key, None)
    is_listed = hasattr(data, "samples") and hasattr(data, "class_to_idx")
    for at in places:
        try:
            item = data.samples[at] if is_listed else data[at]
            item = item if isinstance(item, Mapping) else {"image": item[0], "label": item[1]}
        except (TypeError, LookupError) as error:
            raise BystanderError(
                f"With no transform, item {at} of the data must be a photo and its label: {error}"
            ) from error
        yield _row(item, folder, classes if names is None else list(names))


def _of_hugging_face(data: Any, folder: Path, classes: Sequence[str]) -> Iterator[Row]:
    import datasets

    data, features = data.with_format(None), data.features
    images = [key for key, kind in features.items() if isinstance(kind, datasets.Image) or _holds_bytes(kind)]
    for key in images:
        data = data.cast_column(key, datasets.Image(decode=False))
    names = {key: getattr(getattr(kind, "feature", kind), "names", ()) for key, kind in features.items()}
    for item in data:
        row = {
            key: _named(value, names[key]) if names[key] else value for key, value in item.items() if key not in images
        }
        # Of several, the first is the photo, and the others its masks or the like.
        if images and (photo := item[images[0]]):
            row["image"] = photo["bytes"] or Path(photo["path"]).read_bytes()
        yield _row(
            {"label" if key == "cls" else key: each for key, each in row.items() if key[:2] != "__"}, folder, classes
        )


def _holds_bytes(kind: Any) -> bool:
    return "bytes" in kind if isinstance(kind, dict) else "binary" in str(getattr(kind, "dtype", ""))


def _row(item: Mapping[str, object], folder: Path, names: Sequence[str]) -> Row:
    is_label = {key: plain(key) in LABEL_NAMES.split() for key in item}
    return {key: _cell(_label(value, names) if is_label[key] else value, folder) for key, value in item.items()}


def _label(value: Any, names: Sequence[str]) -> object:
    """From a number, a list of them, or a flag for each class."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list):
        is_flags = len(value) == len(names) > 1 and {*value} <= {0, 1}
        return _named(np.flatnonzero(value).tolist() if is_flags else value, names)
    return _named(value, names)


def _named(value: Any, names: Sequence[str]) -> object:
    if isinstance(value, list):
        return [_named(each, names) for each in value]
    if type(value) is not int or not names:
        return value
    if value >= len(names):
        raise BystanderError(f"The data has the label {value}, and there are only {len(names)} classes.")
    return names[value] if value >= 0 else None


def _cell(value: Any, folder: Path) -> object:
    if isinstance(value, str | os.PathLike):
        return os.path.abspath(value) if has_photo_suffix(str(value)) and os.path.isfile(value) else value  # noqa: PTH100, PTH113
    if isinstance(value, Image.Image | bytes) or getattr(value, "ndim", 0) > 1:
        return _stored_photo(value, folder)
    value = value.tolist() if hasattr(value, "tolist") else value
    return json.dumps(list(map(str, value)), ensure_ascii=False) if isinstance(value, list | tuple | set) else value


def _stored_photo(photo: Any, folder: Path) -> Path:
    if isinstance(photo, bytes):
        # Pillow goes by a file's content, whatever its suffix.
        return _stored(photo, folder / "photos", "{}.png" if photo.startswith(b"\x89PNG") else "{}.jpg")
    if not isinstance(photo, Image.Image):
        if (pixels := np.asarray(photo)).dtype != np.uint8:
            raise BystanderError(
                f"The data gives photos as arrays of {pixels.dtype}, which may be resized and normalised already. "
                "Give it with no transform, so that its photos are PIL images, paths or arrays of bytes."
            )
        is_channels_first = pixels.ndim == 3 and len(pixels) in (1, 3) and pixels.shape[2] not in (1, 3)
        photo = Image.fromarray((pixels.transpose(1, 2, 0) if is_channels_first else pixels).squeeze())
    # With no loss and no EXIF, so that the model gets the very pixels that the user's loop gives it.
    (photo if photo.mode == "I;16" else photo.convert("RGB")).save(
        buffer := io.BytesIO(), "PNG", compress_level=1, exif=b""
    )
    return _stored_photo(buffer.getvalue(), folder)


def _stored(content: bytes, folder: Path, pattern: str) -> Path:
    """Under a name from its content, so that nothing is ever written over."""
    path = folder / pattern.format(hashlib.sha256(content).hexdigest()[:20])
    return path if path.exists() else write_new(path, content, overwrite=False)
