"""An audit, with the verbs of the command line."""

from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from bystander.audit.export import export_weights
from bystander.audit.jobs import Jobs
from bystander.audit.pages import Pages
from bystander.audit.review import Review
from bystander.audit.running import run_steps
from bystander.collecting.ingredients import Ingredients
from bystander.config import Config, load_config
from bystander.data.names import NameIndex, known_name, tidy_names
from bystander.edits.looks import LOOKS, ImageFunction, OwnLook
from bystander.errors import BystanderError
from bystander.files import write_new
from bystander.jobs.cleaning import clean
from bystander.presentation.spreadsheets import as_csv
from bystander.progress import Progress, silent
from bystander.regions.editing import RegionEditor
from bystander.slices.cohorts import FALSE_ALARMS, MISSES
from bystander.slices.options import tidy_words
from bystander.store.folder import AuditFolder
from bystander.verdicts import ATTRIBUTE, COPY, KEPT, SLICE, Topic, Verdict
from bystander.views import notebook
from bystander.views.masks import Colours, masks_as_coco, object_table
from bystander.views.preflight import Preflight
from bystander.views.releases import check_table
from bystander.views.results import Comparison, Repair, Scan
from bystander.views.stored import StoredResults

if TYPE_CHECKING:
    from torch import nn

Place = str | PathLike[str]


class Audit:
    def __init__(self, path: Place, *, device: str | None = None, network: Callable[[], Any] | None = None) -> None:
        self._folder = AuditFolder(Path(path))
        self.path = self._folder.path
        self.jobs = Jobs(self._folder, device, network)
        self.results = StoredResults(self._folder, has_module=network is not None)
        self.review = Review(self._folder, self.results)
        self.regions = RegionEditor(self._folder, self.results.reserved_names)
        self.pages = Pages(self._folder, self.results, self.jobs)

    def __repr__(self) -> str:
        return f"Audit({str(self.path)!r})"

    def _repr_html_(self) -> str:
        return notebook.audit_html(self)

    @property
    def config(self) -> Config:
        return load_config(self.path)

    def run(self, *, progress: Progress = silent, on_step: Callable[[str], None] | None = None) -> list[str]:
        """Train a baseline if there is no model, scan, and slice. Gives a sentence for each thing that was skipped."""
        return run_steps(self.config, self.jobs, progress, on_step)

    def preflight(self, *, progress: Progress = silent) -> Preflight:
        """Counts, the class mapping, a sheet of photos, accuracy on a sample and an estimate of the time."""
        self.jobs.run("preflight", progress)
        return Preflight(self._folder.preflights.all()[0])

    def photos(self, *, progress: Progress = silent) -> pd.DataFrame:
        """A row for each photo that was read: `path`, `labels`, `split`, `split_drawn`, `group` and each attribute."""
        return self.jobs.run("photos", progress)

    def predictions(self, pool: Place | None = None, *, progress: Progress = silent) -> pd.DataFrame:
        """`path`, and the model's probability for each class. With `pool`, for a folder of unlabelled photos."""
        return self.jobs.run("predict", progress, pool=pool)

    def export_predictions(
        self, out: Place, *, pool: Place | None = None, overwrite: bool = False, progress: Progress = silent
    ) -> Path:
        """Write `predictions()` as CSV."""
        return write_new(_path(out), as_csv(self.predictions(pool, progress=progress)).encode(), overwrite)

    def train(
        self,
        backbone: str | None = None,
        *,
        penalty: float | None = None,
        fine_tune: bool = False,
        progress: Progress = silent,
    ) -> dict[str, Any]:
        """Fit a head on a pretrained backbone, and with `fine_tune` then all layers. It becomes the audited model."""
        return self.jobs.run("train", progress, backbone=backbone, penalty=penalty, fine_tune=fine_tune).as_json()

    def scan(
        self,
        *,
        exhaustive: bool | None = None,
        paste: Sequence[tuple[str, str]] | None = None,
        background: bool | None = None,
        regions: bool | None = None,
        looks: bool | None = None,
        force: bool = False,
        ray: str | None = None,
        progress: Progress = silent,
    ) -> pd.DataFrame:
        """Test every pair. The first five change [scan] in audit.toml: `paste` adds pairs, and `[]` removes all."""
        pairs = None if paste is None else [self.review.known_pair(*pair) for pair in paste]
        settings = {"exhaustive": exhaustive, "paste": pairs, "background": background}
        self.jobs.run("scan", progress, **settings, regions=regions, looks=looks, force=force, ray=ray)
        return self.patterns()

    def test_cause(
        self, main: str, words: str, *, false_alarms: bool = False, progress: Progress = silent
    ) -> pd.DataFrame:
        """Scan with the annotation, region, look or search that fits the words, and give that pair's rows."""
        self.jobs.run("scan", progress, cause=(main, words), cause_of_alarms=false_alarms)
        scan = self.results.current(self.results.scan(), "scan")
        assert scan.summary.asked
        return self.review.with_pair_verdicts(scan.rows_of(*scan.summary.asked))

    def add_look(self, name: str, function: ImageFunction) -> None:
        """Have this object's scans, repairs and checks try a function from a PIL image to a PIL image as a look."""
        (name,) = tidy_names([name])
        if NameIndex([*LOOKS, *self._folder.made.current()]).match(name):
            raise BystanderError(f"{name!r} is taken by a look or an object. Choose another name.")
        self.jobs.own_looks[name] = OwnLook.of(name, function)

    def patterns(self) -> pd.DataFrame:
        """Every pair, ranked. Refused where the model or the data has changed since the scan."""
        return self.review.with_pair_verdicts(self.results.current(self.results.scan(), "scan").pairs)

    def findings(self) -> pd.DataFrame:
        """The one ranked list: each cause, what it costs in accuracy, and whether it is `major` and needs a verdict."""
        return notebook.FindingTable.of(self.results.current_findings(), self.review.standing_as_scanned())

    def label_finding(
        self, finding_id: str, verdict: str | None, *, note: str | None = None, author: str | None = None
    ) -> Verdict | None:
        """As `label`. One verdict stands for the finding, its pairs and its slices."""
        listed = self.results.findings(self.pages.scan()) or self.results.current_findings()
        return self.review.judge_finding(listed.with_id(finding_id), verdict, note, author)

    def latest_scan(self) -> Scan | None:
        """The stored scan with each photo's outcome and pictures, whether or not its inputs have changed since."""
        return self.results.scan()

    def label(
        self, main: str, spurious: str, verdict: str | None, *, note: str | None = None, author: str | None = None
    ) -> Verdict | None:
        """Record "spurious" or "valid", or withdraw with None; with no `note`, yours stays. Gives your last verdict."""
        return self.review.judge_pair(main, spurious, verdict, note, author)

    def slice(
        self,
        *,
        clip: str | None = None,
        epochs: int | None = None,
        captions: int = 0,
        force: bool = False,
        progress: Progress = silent,
    ) -> pd.DataFrame:
        """With `epochs`, the amplified model trains all layers. The top `captions` slices get sentence captions."""
        self.jobs.run("slice", progress, clip=clip, epochs=epochs, captions=captions, force=force)
        return self.slices()

    def slices(self) -> pd.DataFrame:
        """Ranked. `images` holds each slice's paths, the most typical first."""
        slicing = self.results.current(self.results.slicing(), "slice")
        return slicing.with_paths(self.review.with_slice_verdicts(slicing.slices()))

    def by_column(self) -> pd.DataFrame:
        """Accuracy for each class and each value of each of the data's columns, with intervals; the worst first."""
        return self.results.current(self.results.slicing(), "slice").by_column()

    def copies(self) -> pd.DataFrame:
        """The near-duplicates that `slice` found: the `path` of each, and of its `twin_path` in an earlier split."""
        slicing = self.results.current(self.results.slicing(), "slice")
        copies = slicing.copies()
        return copies.assign(path=slicing.paths_of(copies["photo"]), twin_path=slicing.paths_of(copies["twin"]))

    def mark_copy(self, photo: str, twin: str, is_copy: bool, *, author: str | None = None) -> None:
        """Say whether two photos, by digest, are near-duplicates."""
        self.review.answer(Topic(COPY, (photo, twin)), is_copy, author)

    def label_slice(
        self, slice_id: str, verdict: str | None, *, note: str | None = None, author: str | None = None
    ) -> Verdict | None:
        """As `label`, for a slice."""
        return self.review.judge_slice(slice_id, verdict, note, author)

    def ask(self, words: str, *, progress: Progress = silent) -> pd.DataFrame:
        """Each class's accuracy with and without what the words describe. `results.concept(words)` has the photos."""
        self.jobs.run("ask", progress, words=words)
        return self.results.current(self.results.concept(words), "ask").by_class()

    def keep(self, words: str, label: str, *, false_alarms: bool = False, author: str | None = None) -> str:
        """Keep a class's photos that match words already asked for as a slice, and give its id."""
        concept = self.results.current(self.results.concept(words), "ask")
        label = known_name(label, concept.summary.model.classes, "class")
        saved = concept.as_slice(label, FALSE_ALARMS if false_alarms else MISSES)
        self.review.answer(Topic(KEPT, (saved.id,)), True, author, saved)
        return saved.id

    def remove_slice(self, slice_id: str, *, author: str | None = None) -> None:
        """Take a kept slice off the list. `keep` brings it back."""
        saved = self._folder.verdicts.saved_slices().get(slice_id)
        if saved is None:
            raise BystanderError(f"This audit keeps no slice {slice_id!r}. `bystander slices` lists their ids.")
        if views := self.review.standing().get(Topic(SLICE, (slice_id,))):
            raise BystanderError(f"{views[0].author} has judged that slice. The verdict must be withdrawn first.")
        self.review.answer(Topic(KEPT, (slice_id,)), False, author, saved)

    def correct(self, concept: str, photo: str, present: bool, *, author: str | None = None) -> None:
        """Say whether a photo, by its digest, shows a concept. Later estimates and repairs learn from it."""
        self.review.answer(Topic(ATTRIBUTE, (tidy_words(concept), photo)), present, author)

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
            names=names,
            threshold=threshold,
            limit=limit,
            only_class=only_class,
            outline=outline,
            subject=subject,
        )
        return self.objects()

    def colours(self, groups: int = 64, *, progress: Progress = silent) -> Colours:
        """Group the photos' colours. `paint` takes the numbers of those that are the artefact."""
        self.jobs.run("palette", progress, groups=groups)
        return self.results.current(self.results.colours(), "colours")

    def paint(self, name: str, groups: Sequence[int], *, progress: Progress = silent) -> pd.DataFrame:
        """Make masks of some colour groups."""
        self.jobs.run("paint", progress, name=name, groups=groups)
        return self.objects()

    def refine(self, names: str | Sequence[str] = (), *, progress: Progress = silent) -> pd.DataFrame:
        """Turn annotated boxes into masks: those of `names`, or all."""
        self.jobs.run("refine", progress, names=names or None)
        return self.objects()

    def objects(self) -> pd.DataFrame:
        """A row for each model-made object and region."""
        protected = [name for name, parts in self.regions.by_name().items() if parts[0].is_class]
        return object_table(self.results.made_masks(), protected)

    def reject(self, name: str, mask_id: str | None = None, *, undo: bool = False, author: str | None = None) -> None:
        """Leave one made mask out of scans and repairs; with no id, all of that name."""
        regions = NameIndex(self.regions.rejected_names() if undo else self.regions.by_name())
        is_region = mask_id is None and regions.match(name)
        if is_region:
            (self.regions.restore if undo else self.regions.reject)(name, author=author)
        if not is_region or NameIndex(self._folder.made.runs(with_discarded=undo)).match(name):
            self.review.answer(self.review.mask_topic(name, mask_id, undo), undo, author)

    def export_masks(self, out: Place, *, overwrite: bool = False) -> Path:
        """Write the model-made masks as COCO JSON."""
        return write_new(_path(out), masks_as_coco(self.results.made_masks()), overwrite)

    def mitigate(
        self,
        strategy: str | Mapping[str, str] = "auto",
        *,
        budget: float | None = None,
        base: Place | None = None,
        fill: str = "grey",
        last_block: bool = False,
        all_layers: bool = False,
        also_score: Place | None = None,
        progress: Progress = silent,
    ) -> pd.DataFrame:
        """Repair all that is labelled spurious. `repairs()[0].summary` has the gate's `check`, and the intervals."""
        self.jobs.run(
            "mitigate",
            progress,
            strategy=strategy,
            budget=budget,
            base=base and str(base),
            fill=fill,
            last_block=last_block,
            all_layers=all_layers,
            also_score=also_score,
        )
        return self.repairs()[0].table()

    def repairs(self) -> list[Repair]:
        """The newest first, less any that is damaged."""
        return self.results.repairs()

    def export(self, out: Place, *, repair: int | None = None, overwrite: bool = False) -> Path:
        """Write the latest repair's weights, or an earlier one's, with the audited model's own keys, and their card."""
        return export_weights(
            self.results.current(self.results.repair(repair), "mitigate"), _path(out), self.config, overwrite
        )

    def collect(self, pool: Place | None = None, *, progress: Progress = silent) -> dict[str, Any]:
        """The `needs` for more photos, and `wrong_labels`. With a `pool` of photos, its likeliest `photos`."""
        self.jobs.run("collect", progress, pool=pool)
        summary = self.results.current(self.results.collection(), "collect").summary
        return summary.model_dump(mode="json", include={"needs", "wrong_labels", "pool", "photos"})

    def ingredients(self, *, progress: Progress = silent) -> Ingredients:
        """For your own training loop: each photo's causes, weight and logit offsets, and the checked edits."""
        return self.jobs.run("ingredients", progress)

    def export_photo_weights(self, out: Place, *, repair: int | None = None, overwrite: bool = False) -> Path:
        """Write `ingredients().table` as CSV; or with `repair`, the weights that were stored with it."""
        stored = None if repair is None else self.results.current(self.results.repair(repair), "mitigate")
        table = stored.photo_weights() if stored else self.ingredients().table
        return write_new(_path(out), as_csv(table).encode(), overwrite)

    def export_augmented(self, out: Place, *, fill: str = "grey", progress: Progress = silent) -> int:
        """Write SPIRE's edited photos and their COCO JSON to a new folder, and give their number."""
        return self.jobs.run("augment", progress, out=out, fill=fill)

    def compare(self, other: "Place | nn.Module | None" = None, *, progress: Progress = silent) -> pd.DataFrame:
        """With a checkpoint, a module or another audit's model; or else the latest repair. See `comparisons()`."""
        other = self._as_file(other)
        latest = None if other else self._folder.repairs.latest()
        self.jobs.run("compare", progress, other=other, repair=latest and latest.id)
        return self.comparisons()[0].patterns

    def comparisons(self) -> list[Comparison]:
        """The newest first."""
        return self.results.comparisons()

    def check(
        self,
        weights: "Place | nn.Module | None" = None,
        *,
        limit: float | None = None,
        recall_drop: float | None = None,
        accuracy_drop: float | None = None,
        progress: Progress = silent,
    ) -> dict[str, Any]:
        """Hold a checkpoint, a module or the audited model to the verdicts. `result` is pass, fail or inconclusive."""
        weights = self._as_file(weights)
        limits = {"limit": limit, "recall_drop": recall_drop, "accuracy_drop": accuracy_drop}
        return notebook.CheckResult(self.jobs.run("check", progress, weights=weights, **limits).as_json())

    def _as_file(self, weights: "Place | nn.Module | None") -> Place | None:
        if weights is None or isinstance(weights, str | PathLike):
            return weights
        from bystander.models.sources.module_source import saved_weights

        return saved_weights(weights, self._folder.cache_path / "modules")

    def checks(self) -> pd.DataFrame:
        """The gate's latest word on each set of weights that it has checked, the newest first."""
        return check_table(self, self.results.changes)

    def clean(self, *, dry_run: bool = False) -> pd.DataFrame:
        """Free what can be rebuilt. A row for each `part` of the folder: its `bytes`, and those that are `freed`."""
        return clean(self._folder, dry_run)

    def verdicts(self) -> pd.DataFrame:
        """Every verdict that was not undone, the oldest first. A slice stands as its class and its caption."""
        return self.review.history()

    def export_verdicts(self, out: Place) -> Path:
        """An existing file is replaced only if every verdict in it is here too."""
        return self.review.write_file(_path(out))

    def import_verdicts(self, path: Place) -> int:
        """Gives the number that were new."""
        return self.review.read_file(_path(path))

    def report(self, out: Place | None = None, *, overwrite: bool = False) -> Path:
        """One HTML file that needs nothing else. An earlier report at `out` is replaced."""
        from bystander.report.html import write_report

        return write_report(self, _path(out) if out else self.path / "report.html", overwrite)


def _path(place: Place) -> Path:
    return Path(place).expanduser()
