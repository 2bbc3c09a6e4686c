"""audit.toml: its schema, and reading and changing it."""

import difflib
import itertools
import os
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

import tomlkit
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    ValidationInfo,
)
from pydantic_core import ErrorDetails

from bystander.errors import BystanderError
from bystander.files import MB, read_text, write_text
from bystander.records import Share

FILE_NAME = "audit.toml"
# The source of a model that `bystander.open` must be handed.
IN_MEMORY = "module"
SPLITS = ("train", "val", "test")
MAX_FACET_VALUES = 50


def resolve_path(folder: Path, typed: str | Path) -> Path:
    return Path(os.path.normpath(folder / os.path.expanduser(str(typed).replace("\\", "/"))))  # noqa: PTH111


def anchored(source: str) -> str:
    """A typed path, alone or in a source, must still lead there from the audit's folder."""
    prefix, colon, name = source.partition(":") if ":" in source else ("", "", source)
    place, separator, function = name.rpartition(":") if prefix.lower() == "python" else (name, "", "")
    path = Path(place).expanduser()
    return f"{prefix}{colon}{path.absolute() if place and path.exists() else place}{separator}{function}"


def _from_audit_folder(path: Path, info: ValidationInfo) -> Path:
    return resolve_path(info.context["folder"], path) if info.context else path


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _for_each_channel(value: Any) -> Any:
    values = [value] if isinstance(value, int | float) else value
    return values * 3 if isinstance(values, list | tuple) and len(values) == 1 else values


def _parted(value: Any) -> Any:
    """A list may be typed as `a,b`."""
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


def _paired(value: Any) -> Any:
    """A table may be typed as `a=b,c=d`."""
    if not isinstance(value, str):
        return value
    return {key.strip(): meaning for key, _, meaning in (part.partition("=") for part in _parted(value))}


def _alternatives(values: list[str]) -> list[str]:
    if not 2 <= len(set(values)) <= MAX_FACET_VALUES:
        raise ValueError(f"list 2 to {MAX_FACET_VALUES} different values, the usual one among them")
    return values


Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]
ForEachChannel = BeforeValidator(_for_each_channel)
AuditPath = Annotated[Path, AfterValidator(_from_audit_folder)]
AnyCase = BeforeValidator(_lower)
Fraction = Annotated[float, Field(gt=0, lt=1)]
Side = Annotated[int, Field(ge=8, le=2048)]
Spread = Annotated[float, Field(gt=0)]
Task = Literal["multilabel", "multiclass"]
Resize = Literal["pad", "crop", "stretch", "border"]
Channels = Literal["rgb", "bgr", "grey", "grey3"]
Scaling = Literal["imagenet", "0..1", "-1..1", "0..255", "caffe"]
Split = Annotated[Literal["train", "val", "test"], AnyCase]
Absence = Annotated[Literal["no", "unknown"], AnyCase]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


def setting(key: str) -> str:
    """For a message: a key of audit.toml, with the option of `init` that writes it."""
    return f"`{key}` (--{key.replace('_', '-')})"


class TableOptions(_Table):
    """How to read a table of labels. What is not set is worked out; an empty name says that there is no such column."""

    image_column: str | None = None
    label_column: str | None = None
    class_columns: Annotated[list[str] | None, BeforeValidator(_parted)] = None
    split_column: str | None = None
    group_column: str | None = None
    # From the split column's values to the splits.
    split_names: Annotated[dict[str, Split], BeforeValidator(_paired)] = {}
    label_separator: Annotated[Literal["space", "comma", "none"] | None, AnyCase] = None
    minus_one: Absence | None = None
    blank: Absence | None = None


class DataConfig(TableOptions):
    format: Annotated[str, AnyCase]
    path: AuditPath | None = None
    images: AuditPath | None = None
    train: AuditPath | None = None
    val: AuditPath | None = None
    test: AuditPath | None = None
    labels: AuditPath | None = None
    captions: list[AuditPath] | AuditPath | None = None
    # The pixels that objects were drawn on, where EXIF turns a photo and its shape does not tell.
    annotated_on: Annotated[Literal["upright", "stored"] | None, AnyCase] = None
    # The level that is white in photos of more than 8 bits.
    white_level: Annotated[int, Field(ge=1)] | None = None

    @property
    def annotates_objects(self) -> bool:
        return self.format not in ("folders", "names", "csv")

    @property
    def caption_paths(self) -> list[Path]:
        return [self.captions] if isinstance(self.captions, Path) else self.captions or []

    @property
    def split_paths(self) -> dict[str, Path]:
        return {split: path for split in SPLITS if (path := getattr(self, split))}


class ModelConfig(_Table):
    source: str
    weights: AuditPath | None = None
    # The pretrained weights that it was fine-tuned from: a source, or a file. Only a repair reads them.
    base: str | None = None
    # Where in the file the weights are: a key, a prefix, or both with a dot between.
    weights_key: str | None = None
    classes: list[str] | AuditPath | None = None
    # From the model's names to the data's. An empty name leaves an output out.
    class_map: dict[str, str] = {}
    head: str | None = None
    task: Annotated[Task | None, AnyCase] = None
    threshold: Fraction | dict[str, Fraction] = 0.5
    trained_on: list[Split] | None = None
    size: Side | tuple[Side, Side] | None = None
    resize: Annotated[Resize | None, AnyCase] = None
    crop_fraction: Annotated[float, Field(ge=0.5, le=1)] | None = None
    interpolation: Annotated[Literal["nearest", "bilinear", "bicubic", "lanczos", "box"] | None, AnyCase] = None
    antialias: bool | None = None
    channels: Annotated[Channels | None, AnyCase] = None
    scaling: Annotated[Scaling | None, AnyCase] = None
    mean: Annotated[tuple[float, float, float] | None, ForEachChannel] = None
    std: Annotated[tuple[Spread, Spread, Spread] | None, ForEachChannel] = None
    outputs: Annotated[Literal["logits", "probabilities"] | None, AnyCase] = None

    @property
    def shape(self) -> tuple[int, int] | None:
        """`size` as height and width."""
        return (self.size, self.size) if isinstance(self.size, int) else self.size


class RepairConfig(_Table):
    budget: Share | None = None


class ScanConfig(_Table):
    exhaustive: bool = False
    # Pairs of Main and Spurious to paste, beyond those that are screened in.
    paste: list[tuple[str, str]] = []
    background: bool = False
    # Unless they are set, both are on for data with no objects.
    regions: bool | None = None
    looks: bool | None = None
    # Pairs that are tested whether or not they are screened in.
    pairs: list[tuple[str, str]] = []


class CheckConfig(_Table):
    # The most accuracy that a cause may cost. A finding that costs more is major.
    limit: Share = 0.1
    # The most that a class's recall may fall, or its false alarms rise.
    recall_drop: Share = 0.1
    # The most that top-1 accuracy, or mean AP, may fall.
    accuracy_drop: Share = 0.05


class Config(_Table):
    data: DataConfig
    model: ModelConfig | None = None
    scan: ScanConfig = ScanConfig()
    # For each name, values of which a photo has one.
    facets: dict[str, Annotated[list[Words], BeforeValidator(_parted), AfterValidator(_alternatives)]] = {}
    repair: RepairConfig = RepairConfig()
    check: CheckConfig = CheckConfig()


TABLES: dict[str, type[_Table]] = {
    "data": DataConfig,
    "model": ModelConfig,
    "scan": ScanConfig,
    "repair": RepairConfig,
    "check": CheckConfig,
}


def class_words(config: Config) -> dict[str, str]:
    """The model's word for each of the data's classes that `class_map` leads to."""
    mapped = config.model.class_map if config.model else {}
    return {target: output.split(", ")[0] for output, target in reversed(mapped.items()) if target}


def load_config(folder: Path) -> Config:
    path = folder / FILE_NAME
    try:
        tables = tomllib.loads(read_text(path, MB))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise BystanderError(
            f"{path} is not valid TOML: {error}. Text needs straight quotes, "
            "and a path with backslashes needs single quotes."
        ) from error
    return parse_config(tables, folder)


def parse_config(tables: dict[str, Any], folder: Path) -> Config:
    try:
        return Config.model_validate(tables, context={"folder": folder})
    except ValidationError as error:
        # A union reports once for each of its members; the first is the usual form.
        problems = {problem["loc"][:2]: _explain(problem) for problem in reversed(error.errors())}
        raise BystanderError(f"{folder / FILE_NAME}: {' '.join(problems.values())}") from error


def _explain(problem: ErrorDetails) -> str:
    location = [str(part) for part in problem["loc"][:2]]
    name = f"`{location[1]}` in [{location[0]}]" if len(location) == 2 else f"`{location[0]}`"
    if problem["type"] == "extra_forbidden":
        known = list((TABLES[location[0]] if len(location) == 2 else Config).model_fields)
        close = difflib.get_close_matches(location[-1].lower(), known, n=1)
        advice = f"Did you mean `{close[0]}`?" if close else f"Known keys: {', '.join(known)}."
        return f"unknown key {name}. {advice}"
    if problem["type"] == "missing" and len(problem["loc"]) <= 2:
        return f"{name} is missing. Add it."
    return f"{name}: {problem['msg']}, not {problem['input']!r}."


def replace_model_table(folder: Path, table: dict[str, Any]) -> None:
    """Make `table` the audited model. The user's comments stay, and so does a copy of the old file."""
    document = tomlkit.parse(read_text(folder / FILE_NAME))
    if "model" in document:
        keep_copy(folder)
    document["model"] = table
    write_text(folder / FILE_NAME, tomlkit.dumps(document))


def update_scan_table(folder: Path, scan: ScanConfig) -> None:
    """The user's comments stay."""
    document = tomlkit.parse(read_text(folder / FILE_NAME))
    table = document.setdefault("scan", {})
    defaults = ScanConfig().model_dump(mode="json")
    for key, value in scan.model_dump(mode="json").items():
        if value != table.get(key, defaults[key]):
            table[key] = value
    write_text(folder / FILE_NAME, tomlkit.dumps(document))


def keep_copy(folder: Path) -> None:
    copies = (folder / f"{FILE_NAME}.{number}.bak" for number in itertools.count(1))
    write_text(next(copy for copy in copies if not copy.exists()), read_text(folder / FILE_NAME))
