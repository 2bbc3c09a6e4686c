"""Making masks for data that has none."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import pandas as pd

from bystander.audit.base import AuditBase, default_author, known_name
from bystander.audit.export import write_new
from bystander.audit.masks import Masks
from bystander.data.coco_writer import CocoWriter
from bystander.errors import BystanderError
from bystander.progress import Progress, silent
from bystander.store.made import whole_id
from bystander.store.verdicts import MASK, NO, YES, Subject

MAX_NAMES, MAX_NAME_LENGTH = 20, 60


class MaskVerbs(AuditBase):
    def find(
        self,
        names: str | Sequence[str],
        *,
        threshold: float = 0.1,
        limit: int | None = None,
        only_class: str | None = None,
        outline: bool = False,
        subject: bool = False,
        progress: Progress = silent,
    ) -> pd.DataFrame:
        """Detect objects by name. `outline` turns boxes into masks; a `subject` is what every class is a kind of."""
        self.jobs.run(
            "find",
            progress,
            names=tidy_names(names),
            threshold=threshold,
            limit=limit,
            only_class=only_class,
            outline=outline,
            subject=subject,
        )
        return self.objects()

    def colours(self, groups: int = 64, *, progress: Progress = silent) -> Masks:
        """Group the photos' colours. `paint` takes the numbers of those that are the artefact."""
        self.jobs.run("palette", progress, groups=groups)
        return self._current(self.latest_colours(), "colours")

    def paint(self, name: str, groups: Sequence[int], *, progress: Progress = silent) -> pd.DataFrame:
        self.jobs.run("paint", progress, name=tidy_names([name])[0], groups=list(groups))
        return self.objects()

    def refine(self, names: str | Sequence[str] = (), *, progress: Progress = silent) -> pd.DataFrame:
        """Turn annotated boxes into masks: those of `names`, or all."""
        self.jobs.run("refine", progress, names=tidy_names(names) if names else None)
        return self.objects()

    def latest_colours(self) -> Masks | None:
        return self._view(Masks, self._folder.palettes.latest())

    def latest_mask_sample(self) -> Masks | None:
        return self._view(Masks, self._folder.mask_samples.latest())

    def made_masks(self) -> dict[str, Masks]:
        return {
            name: view for name, result in self._folder.made.current().items() if (view := self._view(Masks, result))
        }

    def objects(self) -> pd.DataFrame:
        """A row for each model-made object."""
        rows = []
        for name, view in self.made_masks().items():
            masks = view.of(name)
            kept = masks[~masks["rejected"]]
            rows.append(
                (
                    name,
                    view.summary["maker"],
                    len(view.searched),
                    kept["photo"].nunique(),
                    len(kept),
                    len(masks) - len(kept),
                )
            )
        return pd.DataFrame(rows, columns=["name", "made_by", "searched", "photos", "masks", "rejected"])

    def reject(self, name: str, mask_id: str | None = None, *, undo: bool = False, author: str | None = None) -> None:
        """Leave one made mask out of scans and repairs; with no id, all of that name."""
        current = self._folder.made.current()
        name = known_name(name, list(current), "model-made object")
        if mask_id and mask_id not in set(current[name].table("masks")["id"]):
            raise BystanderError(f"{name!r} has no mask {mask_id!r}. The exported JSON has each one's `mask_id`.")
        subject = Subject(MASK, (name, mask_id or whole_id(current[name])))
        self._folder.verdicts.record(subject, YES if undo else NO, author or default_author())

    def masks_as_coco(self) -> bytes:
        made = self.made_masks()
        writer, by_photo = CocoWriter(list(made)), dict[str, list]()
        for name, view in made.items():
            for digest in view.searched.index:
                by_photo.setdefault(digest, [view])
            for row in view.of(name).query("not rejected").itertuples():
                by_photo[str(row.photo)].append((view, row))
        for digest, (first, *rows) in by_photo.items():
            width, height = map(int, first.searched.loc[digest])
            writer.add_image(first.photos.at[digest, "name"], (width, height))
            for view, row in rows:
                more = {"score": row.score, "mask_id": row.id, "made_by": view.summary["maker"]}
                if row.counts:
                    writer.add_mask(row.name, view.pixels(row), **more)
                else:
                    writer.add_box(row.name, (row.x0 * width, row.y0 * height, row.x1 * width, row.y1 * height), **more)
        return writer.text().encode()

    def export_masks(self, out: str | PathLike[str], *, overwrite: bool = False) -> Path:
        return write_new(Path(out).expanduser(), self.masks_as_coco(), overwrite)


def tidy_names(names: str | Sequence[str]) -> list[str]:
    parts = (" ".join(part.split()) for part in (names.split(",") if isinstance(names, str) else names))
    tidy = list(dict.fromkeys(filter(None, parts)))
    if not 0 < len(tidy) <= MAX_NAMES or max(map(len, tidy)) > MAX_NAME_LENGTH:
        raise BystanderError(
            f"Name 1 to {MAX_NAMES} objects, each in {MAX_NAME_LENGTH} characters or fewer, with commas between."
        )
    return tidy
