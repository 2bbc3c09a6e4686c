"""A model's class names in the order of its outputs, from a file or from the model's metadata."""

import ast
import json
import re
from collections.abc import Collection, Iterable, Mapping, Set
from contextlib import suppress
from pathlib import Path
from typing import Any

from bystander.data.names import NameIndex
from bystander.data.synsets import SYNSET
from bystander.errors import BystanderError
from bystander.files import read_text

NUMBERED = (
    re.compile(r"(?P<number>\d+)(\s*[:,;.)=]\s*|\s+)(?P<name>\S.*)"),
    # After a mere space, a number is part of a name such as `grade 1`.
    re.compile(r"(?P<name>.*\S) *[:,;=\t]\s*(?P<number>\d+)"),
)
# The keys under which a model's settings hold its classes.
CLASS_KEYS = ("id2label", "names", "classes", "class_names", "labels", "label_names", "label2id", "class_to_idx")


def read_class_list(path: Path, data_classes: Collection[str] = ()) -> list[str]:
    text = read_text(path)
    try:
        if path.suffix.lower() == ".json":
            return _tidied(_of_document(_parsed(text)))
        return parse_class_list(text, data_classes)
    except ValueError as error:
        raise BystanderError(
            f"{path} is no list of classes: {error}. Write one name on each line, in the order of the outputs."
        ) from error


def class_names(given: Any) -> list[str]:
    """From any sequence, or from a table between names and numbers."""
    try:
        if isinstance(given, Mapping):
            return _tidied(_of_document({_item(key): _item(value) for key, value in given.items()}))
        if isinstance(given, Set):
            raise ValueError("a set has no order")
        return _tidied(_of_document(list(map(_item, given))))
    except (ValueError, TypeError) as error:
        raise BystanderError(f"`classes` must name the classes in the order of the outputs: {error}.") from error


def _item(value: Any) -> object:
    return value.item() if hasattr(value, "item") else value


def parse_class_list(text: str, data_classes: Collection[str] = ()) -> list[str]:
    """Lines, numbered or not, or a list or table as JSON or Python writes it. Anything else is a ValueError."""
    text = text.strip()
    if text[:1] + text[-1:] in ("[]", "{}"):
        return _tidied(_of_document(_parsed(text)))
    return _tidied(_of_lines([line.strip() for line in text.splitlines() if line.strip()], NameIndex(data_classes)))


def _tidied(names: list[str]) -> list[str]:
    # ImageNet's own list has `n01440764 tench, Tinca tinca`: one more synonym.
    return [re.sub(rf"^({SYNSET.pattern}) ", r"\1, ", " ".join(name.split())) for name in names]


def _parsed(text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        try:
            return ast.literal_eval(text)
        except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError) as error:
            raise ValueError("it is not valid JSON") from error


def _of_lines(lines: list[str], known: NameIndex) -> list[str]:
    # The data may have classes such as `0 - No DR`.
    for pattern in () if any(map(known.match, lines)) else NUMBERED:
        found = [match for line in lines if (match := pattern.fullmatch(line))]
        # Names such as `1 euro` and `2 euro` need their numbers.
        if len(found) == len(lines) < 2 * len({match["name"] for match in found}):
            with suppress(ValueError):
                return _in_order((match["number"], match["name"]) for match in found)
    return lines


def _of_document(document: object) -> list[str]:
    if isinstance(document, list):
        return list(map(_name, document))
    if not isinstance(document, dict):
        raise ValueError("it holds no list")
    if key := next((each for each in CLASS_KEYS if isinstance(document.get(each), list | dict)), None):
        return _of_document(document[key])
    if all(type(value) is int for value in document.values()):
        return _in_order((number, name) for name, number in document.items())
    return _in_order(document.items())


def _in_order(numbered: Iterable[tuple[object, object]]) -> list[str]:
    pairs = sorted((int(str(number)) if str(number).isdecimal() else -1, _name(name)) for number, name in numbered)
    if [number for number, _ in pairs] not in (list(range(first, first + len(pairs))) for first in (0, 1)):
        raise ValueError("its numbers do not count the outputs from 0 or 1, each once")
    return [name for _, name in pairs]


def _name(value: object) -> str:
    """Keras gives a class as a pair of its synset and its words."""
    parts = value if isinstance(value, list) else [value]
    if not all(isinstance(part, str | int) and str(part).strip() for part in parts):
        raise ValueError(f"{value!r:.40} is no name")
    return ", ".join(map(str, parts))
