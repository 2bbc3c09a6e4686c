"""The table of data formats."""

from collections.abc import Callable

from bystander.config import DataConfig
from bystander.data.dataset import Dataset
from bystander.data.formats.builder import DatasetBuilder
from bystander.data.formats.coco import read_coco
from bystander.data.formats.file_names import file_name_advice, read_file_names
from bystander.data.formats.folders import read_folders
from bystander.data.formats.labelme import read_labelme
from bystander.data.formats.table import apply_labels, read_csv
from bystander.data.formats.voc import read_voc
from bystander.data.formats.yolo import read_yolo
from bystander.errors import BystanderError

READERS: dict[str, Callable[[DataConfig, DatasetBuilder], None]] = {
    "coco": read_coco,
    "voc": read_voc,
    "yolo": read_yolo,
    "labelme": read_labelme,
    "folders": read_folders,
    "names": read_file_names,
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
    builder = DatasetBuilder(config)
    READERS[config.format](config, builder)
    source = next(iter(sources.values()))
    if config.labels:
        builder.require_photos(source)
        apply_labels(config.labels, config, builder)
    try:
        return builder.build(config.labels or source)
    except BystanderError as error:
        advice = file_name_advice(source) if source.is_dir() and config.format != "names" else ""
        raise BystanderError(f"{error}{advice}") from error
