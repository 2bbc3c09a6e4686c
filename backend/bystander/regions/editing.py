"""Changing regions: rename, merge, split, protect and reject. Each is a row in the verdict log, so none is final."""

from collections.abc import Callable

from bystander.config import load_config, update_scan_table
from bystander.data.names import NameIndex, known_name, tidy_names
from bystander.errors import BystanderError
from bystander.regions.verdict_moves import move_verdicts, return_verdicts
from bystander.store.folder import AuditFolder
from bystander.verdicts import SavedRegion, default_author


class RegionEditor:
    def __init__(self, folder: AuditFolder, reserved_names: Callable[[], set[str]]) -> None:
        self._folder, self._store, self._reserved_names = folder, folder.regions, reserved_names

    def by_name(self) -> dict[str, list[SavedRegion]]:
        """Each object's parts."""
        return self._store.by_name()

    def rejected_names(self) -> list[str]:
        return sorted({region.name for region in self._store.rejected()})

    def rename(self, name: str, new_name: str, *, author: str | None = None) -> None:
        """To the name of another region, it merges the two. Verdicts on its pairs follow it."""
        parts, (new_name,) = self._parts(name), tidy_names([new_name])
        name, named = parts[0].name, self.by_name()
        joined = NameIndex(set(named) - {name}).match(new_name)
        if joined is None:
            self._require_free(new_name)
        new_name, is_class = joined or new_name, named[joined][0].is_class if joined else parts[0].is_class
        if new_name == name:
            return
        # A region that is named for its class shares that name with any annotation of it, whose verdicts stay.
        if name not in self._reserved_names():
            move_verdicts(self._folder.verdicts, name, new_name)
            self._move_asked_pairs(name, new_name)
        for part in parts:
            own_name = new_name if part.own_name == name and not joined else part.own_name
            self._record(part, author, name=new_name, own_name=own_name, is_class=is_class)

    def split(self, name: str, *, author: str | None = None) -> None:
        """Give each part its own name and verdicts back. Those that had the same one are numbered."""
        parts = self._parts(name)
        name, taken = parts[0].name, {*self.by_name(), *self._reserved_names()}
        keeper = min(parts, key=lambda part: part.own_name != name)
        for part in parts:
            if part is not keeper:
                names = (part.own_name, *(f"{part.own_name} {number}" for number in range(2, len(taken) + 3)))
                taken.add(new_name := next(each for each in names if not NameIndex(taken).match(each)))
                self._record(part, author, name=new_name, own_name=new_name)
                return_verdicts(self._folder.verdicts, new_name, name)

    def protect(self, name: str, is_class: bool = True, *, author: str | None = None) -> None:
        """Say that it is the class itself, which edits spare and no scan tests; or that it is not."""
        parts = self._parts(name)
        if not is_class and NameIndex(self._reserved_names()).match(parts[0].name):
            raise BystanderError(f"{parts[0].name!r} is the name of a class. Rename the region first.")
        for part in parts:
            self._record(part, author, is_class=is_class)

    def reject(self, name: str, *, author: str | None = None) -> None:
        for part in self._parts(name):
            self._store.record(part, author or default_author(), stands=False)

    def restore(self, name: str, *, author: str | None = None) -> None:
        name = known_name(name, self.rejected_names(), "rejected region")
        for part in self._store.rejected():
            if part.name == name:
                self._record(part, author)

    def _parts(self, name: str) -> list[SavedRegion]:
        named = self.by_name()
        return named[known_name(name, named, "region")]

    def _record(self, part: SavedRegion, author: str | None, **changes: object) -> None:
        self._store.record(part.model_copy(update=changes), author or default_author())

    def _require_free(self, name: str) -> None:
        if taken := NameIndex(self._reserved_names()).match(name):
            raise BystanderError(
                f"{taken!r} is taken by a class, an annotation, a column or a look. Choose another name; "
                "a region that shows the class can be marked as the class itself."
            )

    def _move_asked_pairs(self, name: str, new_name: str) -> None:
        settings = load_config(self._folder.path).scan
        if any(spurious == name for _, spurious in settings.pairs):
            pairs = sorted({(main, new_name if spurious == name else spurious) for main, spurious in settings.pairs})
            update_scan_table(self._folder.path, settings.model_copy(update={"pairs": pairs}))
