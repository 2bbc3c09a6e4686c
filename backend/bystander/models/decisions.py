"""From a model's logits to its answer about each class of the data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, softmax

from bystander.config import ModelConfig, Task
from bystander.data.masks import Mask
from bystander.data.names import NameIndex, listing, plain
from bystander.errors import BystanderError

DEFAULT_THRESHOLD = 0.5


@dataclass(frozen=True)
class Answers:
    """About one class, for each picture."""

    probability: np.ndarray
    detected: Mask


@dataclass(frozen=True)
class Decisions:
    task: Task
    # The model's outputs that stand for each of the data's names.
    columns: Mapping[str, list[int]]
    thresholds: Mapping[str, float]
    # The classes of the data that the model predicts.
    classes: tuple[str, ...]
    output_count: int

    def answers(self, logits: np.ndarray, name: str, without: str | None = None) -> Answers:
        """Under a softmax, `without` is dropped first, or its competing with `name` would read as a pattern."""
        columns = self.columns[name]
        if self.task == "multilabel":
            strongest = logits[:, columns].max(axis=1).astype(np.float64)
            return Answers(expit(strongest), strongest >= logit(self.thresholds[name]))
        logits = logits.copy()
        logits[:, self.columns.get(without or "", [])] = -np.inf
        return Answers(softmax(logits, axis=1)[:, columns].sum(axis=1), np.isin(logits.argmax(axis=1), columns))

    def all_answers(self, logits: np.ndarray) -> Answers:
        """As (pictures, classes)."""
        if self.task == "multilabel":
            each = [self.answers(logits, name) for name in self.classes]
            return Answers(np.stack([a.probability for a in each], 1), np.stack([a.detected for a in each], 1))
        shares, top = softmax(logits, axis=1), logits.argmax(axis=1)
        columns = [self.columns[name] for name in self.classes]
        return Answers(
            np.stack([shares[:, own].sum(axis=1) for own in columns], axis=1),
            np.stack([np.isin(top, own) for own in columns], axis=1),
        )

    def can_change(self, name: str, without: str) -> bool:
        """False where dropping `without` leaves a softmax nothing to choose but `name`."""
        taken = len(self.columns[name]) + len(self.columns.get(without, []))
        return self.task == "multilabel" or taken < self.output_count


def match_outputs(
    outputs: Sequence[str], task: Task, config: ModelConfig, classes: Sequence[str], objects: Sequence[str]
) -> Decisions:
    # A softmax over one output is always 1.
    task = "multilabel" if len(outputs) == 1 else task
    known = NameIndex([*classes, *objects])
    mapped = _mapped_outputs(outputs, config.class_map, known)
    columns: dict[str, list[int]] = {}
    for column, output in enumerate(outputs):
        if name := mapped.get(column, next(filter(None, map(known.match, _synonyms(output))), None)):
            columns.setdefault(name, []).append(column)
    matched = tuple(name for name in classes if name in columns)
    if not matched:
        raise BystanderError(
            f"None of the model's classes ({listing(outputs)}) is a class of the data ({listing(classes)}). "
            "Check `classes` and `class_map` in audit.toml, or run `bystander train` to fit a head for this data."
        )
    return Decisions(task, columns, _thresholds(config, outputs, columns, known), matched, len(outputs))


def _synonyms(output: str) -> list[str]:
    """ImageNet names an output `racket, racquet`."""
    return [output, *output.split(", ")]


def _columns_named(typed: str, outputs: Sequence[str]) -> list[int]:
    return [at for at, output in enumerate(outputs) if plain(typed) in map(plain, _synonyms(output))]


def _mapped_outputs(outputs: Sequence[str], class_map: Mapping[str, str], known: NameIndex) -> dict[int, str]:
    mapped: dict[int, str] = {}
    for typed, target in class_map.items():
        columns = _columns_named(typed, outputs)
        if not columns:
            own = NameIndex(name for output in outputs for name in _synonyms(output))
            raise BystanderError(f"audit.toml: `class_map` names {typed!r}, no output. {own.suggestion(typed)}")
        if target and not known.match(target):
            raise BystanderError(f"audit.toml: `class_map` leads to {target!r}, no class. {known.suggestion(target)}")
        mapped |= dict.fromkeys(columns, known.match(target) or "")
    return mapped


def _thresholds(
    config: ModelConfig, outputs: Sequence[str], columns: Mapping[str, list[int]], known: NameIndex
) -> dict[str, float]:
    if not isinstance(config.threshold, dict):
        return dict.fromkeys(columns, config.threshold)
    thresholds = dict.fromkeys(columns, DEFAULT_THRESHOLD)
    own = NameIndex(outputs)
    for typed, threshold in config.threshold.items():
        if name := known.match(typed):
            thresholds[name] = threshold
        elif named := _columns_named(typed, outputs):
            thresholds |= {name: threshold for name, its in columns.items() if set(its) & set(named)}
        else:
            raise BystanderError(f"audit.toml: `threshold` names {typed!r}, no class. {own.suggestion(typed)}")
    return thresholds


def looks_like_probabilities(outputs: np.ndarray) -> bool:
    return bool(outputs.min() >= 0 and outputs.max() <= 1)


def probabilities_as_logits(probabilities: np.ndarray, task: Task) -> np.ndarray:
    if not looks_like_probabilities(probabilities):
        raise BystanderError(
            "The model's outputs were taken for probabilities, but some lie outside 0 to 1. "
            'Set `outputs = "logits"` under [model] in audit.toml.'
        )
    clipped = probabilities.astype(np.float64).clip(1e-45, 1 - 1e-12)
    return logit(clipped) if task == "multilabel" or clipped.shape[-1] == 1 else np.log(clipped)
