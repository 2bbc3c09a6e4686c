"""The data set's own captions: a table's `caption` column, or COCO caption files."""

from collections.abc import Sequence
from pathlib import PureWindowsPath

from bystander.config import DataConfig
from bystander.data.attributes import CAPTION
from bystander.data.dataset import Sample
from bystander.errors import BystanderError
from bystander.files import read_json


def own_captions(config: DataConfig, samples: Sequence[Sample]) -> list[str | None]:
    by_file_name: dict[str, str] = {}
    for path in config.caption_paths:
        document = read_json(path)
        try:
            names = {str(image["id"]): PureWindowsPath(image["file_name"]).name for image in document["images"]}
            for annotation in document["annotations"]:
                by_file_name.setdefault(names.get(str(annotation["image_id"]), ""), annotation["caption"].strip())
        except (KeyError, TypeError, AttributeError) as error:
            raise BystanderError(f"{path} is not a COCO captions file. Check `captions` in audit.toml.") from error
    return [
        next(
            (text for column, text in sample.attributes.items() if column.casefold() == CAPTION),
            by_file_name.get(sample.path.name),
        )
        for sample in samples
    ]
