"""A folder of audits, and the limits on what a browser may make of one."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count, islice
from pathlib import Path
from typing import Any

from bystander.config import FILE_NAME, DataConfig
from bystander.errors import BystanderError
from bystander.files import read_json, write_text
from bystander.onboarding.creating import create_audit
from bystander.store.folder import AuditFolder

# Not `python`, which would run code of the visitor's choosing.
BROWSER_SOURCES = ("timm", "torchvision", "hf", "clip", "onnx")
PUBLISHED_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?", re.ASCII)
AUDIT_NAME = re.compile(r"\w[\w .-]{0,63}")
MAX_SUGGESTIONS = 200
REMOVED = ".removed"
# In an audit that a browser made: what was typed into its form.
FORM_FILE = "form.json"


@dataclass(frozen=True)
class Workspace:
    folder: Path
    # Besides `folder`, the only places that a browser can name.
    roots: Sequence[Path] = ()

    def audits(self) -> dict[str, Path]:
        if (self.folder / FILE_NAME).is_file():
            return {self.folder.name: self.folder}
        return {path.parent.name: path.parent for path in sorted(self.folder.glob(f"*/{FILE_NAME}"))}

    def suggestions(self, suffixes: Sequence[str], folders: bool) -> list[str]:
        """What lies at the top of the roots."""
        found = [
            path
            for root in self.roots or [self.folder]
            for path in (root, *islice(root.glob("[!.]*"), 1000), *islice(root.glob("[!.]*/[!.]*"), 5000))
            if path.suffix.lower() in suffixes or (folders and root in (path, path.parent) and path.is_dir())
        ]
        return sorted(str(path) for path in found if self._holds(path))[:MAX_SUGGESTIONS]

    def allowed(self, typed: str) -> Path:
        """The same refusal whether or not the path exists, so that it tells nothing of the rest of the disk."""
        places = [root / typed.strip().replace("\\", "/") for root in (*self.roots, self.folder)]
        for place in places if "\0" not in typed else ():
            # Readers look for photos beside a folder of annotations.
            annotations = [each for each in (place, place.parent) if each.name.lower() == "annotations"]
            if all(map(self._holds, [place, *(each.parent for each in annotations)])) and place.exists():
                return place.resolve()
        roots = ", ".join(str(root) for root in (*self.roots, self.folder))
        raise BystanderError(
            f"There is no {typed!r} under {roots}. Start `bystander serve` with --root to add a folder."
        )

    def checkpoint(self, typed: str) -> Path:
        """Never a folder, whose audit.toml could name code to run."""
        if not (path := self.allowed(typed)).is_file():
            raise BystanderError(f"{typed} is a folder. Name a file of weights.")
        return path

    def create(
        self,
        name: str,
        paths: Mapping[str, str | None],
        kind: str | None,
        model: str,
        settings: Mapping[str, object],
        replace: bool = False,
    ) -> Path:
        """`paths` may hold the data's `path`, `labels` and `images`, and the model's `weights` and `classes`.

        `settings` are other keys of [data] and [model]. With `replace`, an audit that a browser made gets new settings.
        """
        if not AUDIT_NAME.fullmatch(name) or ((self.folder / name).exists() and not (replace and self.form(name))):
            raise BystanderError("Give the audit a new name of letters, digits, spaces and dashes.")
        found = {key: self.allowed(typed) for key, typed in paths.items() if typed}
        if "path" not in found:
            raise BystanderError("Choose the data.")
        stated = {**settings, **found}
        data = {key: stated.pop(key) for key in DataConfig.model_fields if key in stated}
        table = {"source": self._source(kind, model), **stated} if kind else None
        create_audit(self.folder / name, data, table, force=replace, check_path=self.allowed)
        return self.folder / name

    def form(self, name: str) -> dict[str, Any]:
        """Empty for an audit that no browser made, or that has findings, which new settings would outdate."""
        with suppress(BystanderError, KeyError):
            folder = AuditFolder(self.audits()[name])
            if not (folder.scans.all() or folder.slicings.all()):
                return read_json(folder.path / FORM_FILE)
        return {}

    def keep_form(self, name: str, typed: Mapping[str, object]) -> None:
        write_text(self.folder / name / FORM_FILE, json.dumps(typed))

    def remove(self, name: str) -> None:
        """It is only set aside, with all its verdicts."""
        folder = self.audits().get(name)
        if folder is None or folder == self.folder:
            raise BystanderError(f"There is no audit {name!r} in this folder to remove.")
        (self.folder / REMOVED).mkdir(exist_ok=True)
        folder.rename(_free_place(self.folder / REMOVED, name))

    def removed(self) -> list[str]:
        return list(Workspace(self.folder / REMOVED).audits())

    def restore(self, name: str) -> str:
        """Gives its name, which is numbered where another audit has taken it."""
        if name not in self.removed():
            raise BystanderError(f"No removed audit is called {name!r}.")
        return (self.folder / REMOVED / name).rename(_free_place(self.folder, name)).name

    def _source(self, kind: str, name: str) -> str:
        if kind not in BROWSER_SOURCES:
            raise BystanderError(f"The browser can name these kinds of model: {', '.join(BROWSER_SOURCES)}.")
        name = name.strip()
        is_local = any((root / name).exists() for root in (*self.roots, self.folder, Path()))
        if (kind, name) == ("clip", "") or (kind != "onnx" and PUBLISHED_NAME.fullmatch(name) and not is_local):
            return f"{kind}:{name}"
        if not name:
            raise BystanderError("Name the model, as in resnet18.tv_in1k.")
        return f"{kind}:{self.allowed(name)}"

    def _holds(self, path: Path) -> bool:
        return any(path.resolve().is_relative_to(root.resolve()) for root in (*self.roots, self.folder))


def _free_place(folder: Path, name: str) -> Path:
    places = (folder / (name if number == 1 else f"{name} {number}") for number in count(1))
    return next(place for place in places if not place.exists())
