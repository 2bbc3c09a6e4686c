"""Which of a model's outputs stand for which of the data's classes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import logit

from bystander.config import ModelConfig, Task
from bystander.data.names import NameIndex, listing, plain
from bystander.data.synsets import synsets_of, words_for
from bystander.errors import BystanderError
from bystander.models.answers import DEFAULT_THRESHOLD, Answers, answers_of, pooled


@dataclass(frozen=True)
class OutputMap:
    task: Task
    # The model's outputs that stand for each of the data's names.
    columns: Mapping[str, list[int]]
    thresholds: Mapping[str, float]
    # The classes of the data that the model predicts.
    classes: tuple[str, ...]
    output_count: int

    def answers(self, logits: np.ndarray) -> Answers:
        """As (pictures, classes)."""
        by_output = answers_of(logits, self.task, self._output_thresholds)
        by_class = by_output[:, [self.columns[name][0] for name in self.classes]]
        for place, name in enumerate(self.classes):
            if len(self.columns[name]) > 1:
                joined = pooled(by_output[:, self.columns[name]], self.task)
                by_class.score[:, place], by_class.probability[:, place] = joined.score, joined.probability
                by_class.detected[:, place] = joined.detected
        return by_class

    def answers_about(self, logits: np.ndarray, pairs: Sequence[tuple[str, str]]) -> list[Answers]:
        """About the Main of each picture's own pair.

        Under a softmax, Spurious is dropped first, or its competing with Main would read as a pattern.
        """
        if self.task == "multiclass":
            logits = logits.copy()
            for row, (_, spurious) in zip(logits, pairs, strict=True):
                row[self.columns.get(spurious, [])] = -np.inf
        by_output = answers_of(logits, self.task, self._output_thresholds)
        answers = []
        for row, (main, _) in enumerate(pairs):
            columns = self.columns[main]
            answers.append(
                by_output[row, columns[0]] if len(columns) == 1 else pooled(by_output[row, columns], self.task)
            )
        return answers

    @cached_property
    def _output_thresholds(self) -> np.ndarray:
        thresholds = np.full(self.output_count, DEFAULT_THRESHOLD)
        for name, columns in self.columns.items():
            thresholds[columns] = self.thresholds[name]
        return thresholds

    @cached_property
    def spare_outputs(self) -> int:
        """How many outputs stand for no class of the data."""
        return self.output_count - sum(len(self.columns[name]) for name in self.classes)

    def can_change(self, name: str, without: str) -> bool:
        """False where dropping `without` leaves a softmax nothing to choose but `name`."""
        taken = len(self.columns[name]) + len(self.columns.get(without, []))
        return self.task == "multilabel" or taken < self.output_count


def match_outputs(
    outputs: Sequence[str], task: Task, config: ModelConfig, classes: Sequence[str], objects: Sequence[str]
) -> OutputMap:
    # A softmax over one output is always 1.
    task = "multilabel" if len(outputs) == 1 else task
    known = NameIndex([*classes, *objects])
    mapped = _mapped_outputs(outputs, config.class_map, known)
    columns: dict[str, list[int]] = {}
    for column, (output, synset) in enumerate(zip(outputs, synsets_of(outputs, classes), strict=True)):
        spellings = [*_synonyms(output), synset or words_for(output)]
        if name := mapped.get(column, next(filter(None, map(known.match, spellings)), None)):
            columns.setdefault(name, []).append(column)
    for first in (0, 1):
        # The data may only number the classes that the model names.
        if not columns and set(classes) == set(numbers := [str(at + first) for at in range(len(outputs))]):
            columns = {number: [at] for at, number in enumerate(numbers)}
    matched = tuple(name for name in classes if name in columns)
    if not matched:
        raise BystanderError(
            f"None of the model's classes ({listing(outputs)}) is a class of the data ({listing(classes)}). "
            "Check `classes` and `class_map` in audit.toml, or run `bystander train` to fit a head for this data."
        )
    return OutputMap(task, columns, _thresholds(config, outputs, columns, known), matched, len(outputs))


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


def task_of_outputs(outputs: np.ndarray) -> Task | None:
    """What a softmax or a sigmoid at a model's end shows it was built for. None for logits."""
    if outputs.shape[1] > 1 and outputs.max() <= 0 and np.allclose(np.exp(outputs).sum(axis=1), 1, atol=1e-3):
        return "multiclass"
    if not looks_like_probabilities(outputs):
        return None
    # A quantised softmax sums only roughly to 1.
    return "multiclass" if np.allclose(outputs.sum(axis=1), 1, atol=0.05) else "multilabel"


def probabilities_as_logits(probabilities: np.ndarray, task: Task) -> np.ndarray:
    if not looks_like_probabilities(probabilities):
        raise BystanderError(
            "The model's outputs were taken for probabilities, but some lie outside 0 to 1. "
            'Set `outputs = "logits"` under [model] in audit.toml.'
        )
    clipped = probabilities.astype(np.float64).clip(1e-45, 1 - 1e-12)
    return logit(clipped) if task == "multilabel" or clipped.shape[-1] == 1 else np.log(clipped)
