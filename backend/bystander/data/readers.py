"""The table of data formats."""

from collections.abc import Callable

from bystander.config import DataConfig
from bystander.data.builder import DatasetBuilder
from bystander.data.coco import read_coco
from bystander.data.dataset import Dataset
from bystander.data.folders import read_folders
from bystander.data.labelme import read_labelme
from bystander.data.table import apply_labels, read_csv
from bystander.data.voc import read_voc
from bystander.data.yolo import read_yolo
from bystander.errors import BystanderError

READERS: dict[str, Callable[[DataConfig, DatasetBuilder], None]] = {
    "coco": read_coco,
    "voc": read_voc,
    "yolo": read_yolo,
    "labelme": read_labelme,
    "folders": read_folders,
    "csv": read_csv,
}


def read_dataset(config: DataConfig) -> Dataset:
    if config.format not in READERS:
        raise BystanderError(f"audit.toml: unknown data format {config.format!r}. Use one of: {', '.join(READERS)}.")
    if bool(config.path) == bool(config.split_paths):
        raise BystanderError("audit.toml: [data] needs either `path`, or `train`, `val` and `test`, not both.")
    sources = {"path": config.path} if config.path else config.split_paths
    for key, path in sources.items():
        if not path.exists():
            raise BystanderError(f"{path} does not exist. Check `{key}` under [data] in audit.toml.")
    builder = DatasetBuilder()
    READERS[config.format](config, builder)
    source = next(iter(sources.values()))
    if config.labels:
        builder.require_photos(source)
        apply_labels(config.labels, builder)
    return builder.build(config.labels or source)
