"""The table of data formats."""

from collections.abc import Callable

from bystander.config import DataConfig
from bystander.data.builder import DatasetBuilder
from bystander.data.coco import read_coco
from bystander.data.dataset import Dataset
from bystander.data.voc import read_voc
from bystander.errors import BystanderError

READERS: dict[str, Callable[[DataConfig, DatasetBuilder], None]] = {
    "coco": read_coco,
    "voc": read_voc,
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
    return builder.build(next(iter(sources.values())))
