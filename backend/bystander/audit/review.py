"""Recording what people say, and joining it to the findings."""

from collections.abc import Callable, Sequence
from pathlib import Path

import pandas as pd

from bystander.config import load_config
from bystander.data.names import NameIndex, known_name
from bystander.data.synsets import words_for
from bystander.edits.looks import LOOKS
from bystander.edits.photo_set import BACKGROUND
from bystander.errors import BystanderError
from bystander.files import write_new
from bystander.findings.results import Finding
from bystander.records import Record
from bystander.store.folder import AuditFolder
from bystander.store.generated_masks import whole_id
from bystander.store.verdict_file import read_verdicts, verdicts_as_text
from bystander.verdicts import (
    BASELINE,
    MASK,
    NO,
    PAIR,
    SLICE,
    SPURIOUS,
    VALID,
    YES,
    Baseline,
    PairDetails,
    SavedSlice,
    Topic,
    Verdict,
    default_author,
    with_covered,
)
from bystander.views.results import Scan
from bystander.views.slicing import Slicing
from bystander.views.stored import StoredResults


def _known_class(typed: str, classes: Sequence[str]) -> str:
    """A synset also goes by the words that are shown for it."""
    by_words = [name for name in classes if words_for(name) == typed]
    is_words = len(by_words) == 1 and not NameIndex(classes).match(typed)
    return by_words[0] if is_words else known_name(typed, classes, "class")


def _require_a_verdict(verdict: str | None) -> None:
    if verdict not in (SPURIOUS, VALID, None):
        raise BystanderError(f"A verdict is {SPURIOUS!r} or {VALID!r}, not {verdict!r}.")


class Review:
    def __init__(self, folder: AuditFolder, results: StoredResults) -> None:
        self._folder, self._verdicts, self._results = folder, folder.verdicts, results

    def standing(self) -> dict[Topic, list[Verdict]]:
        """Each author's present verdict on each pair and slice, the newest first."""
        return self._verdicts.standing()

    def standing_as_scanned(self) -> dict[Topic, list[Verdict]]:
        """As `standing`, with what the verdicts on whole findings stand for.

        They are under the former names of regions too, which a scan has until it is run again.
        """
        standing = with_covered(self.standing(), self._former_names())
        return standing | {
            Topic.pair(topic.names[0], former): views
            for former, name in self._former_names().items()
            for topic, views in standing.items()
            if topic.kind == PAIR and topic.names[1] == name
        }

    def _former_names(self) -> dict[str, str]:
        former = self._folder.regions.former_names()
        taken = {*self._folder.made.runs(), *self._results.reserved_names()} if former else set()
        return {name: new for name, new in former.items() if name not in taken}

    def _as_named_now(self, topic: Topic) -> Topic:
        if topic.kind != PAIR:
            return topic
        main, spurious = topic.names
        return Topic.pair(main, self._former_names().get(spurious, spurious))

    def note_of(self, topic: Topic, author: str) -> str:
        return self._verdicts.thread(self._as_named_now(topic)).notes.get(author, "")

    def set_note(self, topic: Topic, note: str, author: str) -> None:
        """On the author's verdict, or kept for the one that they will give."""
        self._verdicts.set_note(self._as_named_now(topic), author, note)

    def given_by(self, author: str, action: Callable[[], object]) -> list[Verdict]:
        """Run `action`, and give the author's verdicts that it stored, for `undo`."""
        before = len(self._verdicts.rows())
        action()
        return [
            row for row in self._verdicts.rows()[before:] if row.author == author and row.topic.kind in (PAIR, SLICE)
        ]

    def undo(self, verdicts: Sequence[Verdict]) -> bool:
        """Another reviewer's later verdict decides again. False where the author has judged the same thing since."""
        undone = [self._verdicts.undo(verdict) for verdict in reversed(verdicts)]
        return all(undone)

    def with_pair_verdicts(self, pairs: pd.DataFrame) -> pd.DataFrame:
        return self._with_verdicts(pairs, PAIR, ["main", "spurious"])

    def with_slice_verdicts(self, slices: pd.DataFrame) -> pd.DataFrame:
        return self._with_verdicts(slices, SLICE, ["id"])

    def _with_verdicts(self, table: pd.DataFrame, kind: str, columns: list[str]) -> pd.DataFrame:
        newest = {
            topic.names: views[0].verdict for topic, views in self.standing_as_scanned().items() if topic.kind == kind
        }
        verdicts = [newest.get(names) for names in zip(*(table[column].tolist() for column in columns), strict=True)]
        return table.assign(verdict=pd.Series(verdicts, index=table.index, dtype=object))

    def history(self) -> pd.DataFrame:
        rows = [
            (each.topic.kind, *each.main_and_spurious, each.slice_id, each.verdict, each.author, each.note, each.time)
            for each in self._verdicts.history()
        ]
        return pd.DataFrame(rows, columns=["kind", "main", "spurious", "slice", "verdict", "author", "note", "time"])

    def known_pair(self, main: str, spurious: str) -> tuple[str, str]:
        """As the audit spells them."""
        if scan := self._results.scan() or self._results.early_scan():
            classes, data = scan.summary.model.classes, scan.summary.data
            others = [*data.objects, *data.attributes, *scan.causes]
            if listed := self._results.findings():
                # A slicing may have read columns since.
                others += [*listed.source.summary.data.attributes, *(each.name for each in listed.findings)]
        else:
            from bystander.data.attributes import attribute_names
            from bystander.data.formats.readers import read_dataset

            dataset = read_dataset(load_config(self._folder.path).data)
            classes, others = list(dataset.classes), [*dataset.objects, *attribute_names(dataset.samples)]
        spurious = known_name(
            spurious,
            [*others, *classes, *self._folder.made.current(), *self._folder.regions.by_name(), *LOOKS, BACKGROUND],
            "object or attribute",
        )
        if (main := _known_class(main, classes)) == spurious:
            raise BystanderError("Main and Spurious must be two different things.")
        return main, spurious

    def judge_pair(
        self, main: str, spurious: str, verdict: str | None, note: str | None, author: str | None
    ) -> Verdict | None:
        # A verdict can be withdrawn though its pair is gone from the data.
        if verdict or Topic.pair(main, spurious) not in self.standing():
            main, spurious = self.known_pair(main, spurious)
        return self._judge(Topic.pair(main, spurious), verdict, note, author)

    def judge_slice(self, slice_id: str, verdict: str | None, note: str | None, author: str | None) -> Verdict | None:
        return self._judge(Topic(SLICE, (slice_id,)), verdict, note, author)

    def judge_finding(
        self, finding: Finding, verdict: str | None, note: str | None, author: str | None
    ) -> Verdict | None:
        """It is stored on the finding's own cause, for each class that an edit showed, and stands for all the rest."""
        author, scan = author or default_author(), self._results.scan()
        shown = [
            names for names in finding.own[1:] if scan and len(names) == 2 and scan.rows_of(*names)["significant"].any()
        ]
        topics = [self._as_named_now(Topic.of_names(names)) for names in (*finding.own, *finding.covers)]
        deciding = [topics[0], *(self._as_named_now(Topic.of_names(names)) for names in shown)]
        _require_a_verdict(verdict)
        for topic in (each for each in topics[1:] if verdict is None or each not in deciding):
            # An earlier verdict on a part of it must not go on saying otherwise.
            if any(each.author == author and each.verdict != verdict for each in self.standing().get(topic, [])):
                self._verdicts.record(topic, None, author)
            if verdict and (others := self.standing().get(topic)) and others[0].verdict != verdict:
                self._judge(topic, verdict, note, author)
        for names in shown if verdict else ():
            self._judge(Topic.of_names(names), verdict, note, author)
        return self._judge(finding.topic, verdict, note, author, [topic.names for topic in topics])

    def _details(self, topic: Topic) -> tuple[PairDetails | SavedSlice, Scan | Slicing | None]:
        """What a verdict keeps, and the result that it was given on."""
        scan, slicing = self._results.scan() or self._results.early_scan(), self._results.slicing()
        finding = (listed := self._results.findings()) and listed.led_by(topic)
        if topic.kind == PAIR:
            details = scan.details_of(*topic.names) if scan else PairDetails()
            is_its_cause = finding and finding.name == topic.names[1] and topic.names[0] in finding.classes
            return details.model_copy(
                update={"cause": finding.cause} if finding and is_its_cause else {}
            ), scan or slicing
        saved = (slicing and slicing.found_slice(topic.names[0])) or self._verdicts.saved_slices().get(topic.names[0])
        if saved is None:
            raise BystanderError(f"This audit has no slice {topic.names[0]!r}. `bystander slices` lists their ids.")
        return saved.model_copy(update={"cost": finding.cost if finding else None, "covers": []}), slicing or scan

    def _judge(
        self,
        topic: Topic,
        verdict: str | None,
        note: str | None,
        author: str | None,
        covers: Sequence[tuple[str, ...]] = (),
    ) -> Verdict | None:
        _require_a_verdict(verdict)
        (saved, judged_on), author = self._details(topic), author or default_author()
        topic = self._as_named_now(topic)
        if verdict and (covers := covers or self._covers_of(topic)):
            saved = saved.model_copy(update={"covers": list(covers)})
        if verdict and judged_on:
            self._keep_baseline(judged_on, author)
            saved = saved.model_copy(update={"model": judged_on.summary.model.digest})
        previous = self._verdicts.record(topic, verdict, author, note, saved)
        if verdict is None and previous is None and (others := self.standing().get(topic)):
            raise BystanderError(
                f"That verdict is {others[0].author}'s to withdraw. Give your own, since the newest decides."
            )
        return previous

    def _covers_of(self, topic: Topic) -> list[tuple[str, ...]]:
        """A verdict that was on the whole finding stays so when it is changed by its pair."""
        views = self.standing().get(topic, [])
        return [tuple(names) for view in views[:1] for names in (view.details or {}).get("covers", ())]

    def _keep_baseline(self, judged_on: Scan | Slicing, author: str) -> None:
        summary = judged_on.summary
        baseline = Baseline(model=summary.model.digest, accuracy=summary.accuracy)
        # Once for each model and data set, since a thousand classes would swell every line of the verdict file.
        topic = Topic(BASELINE, (summary.model.digest[:16], summary.data.digest[:16]))
        if [views[0].details for own, views in self._verdicts.standing(BASELINE).items() if own == topic] != [
            baseline.model_dump(mode="json")
        ]:
            self.answer(topic, True, author, baseline)

    def answer(self, topic: Topic, yes: bool, author: str | None, saved: Record | None = None) -> None:
        self._verdicts.record(topic, YES if yes else NO, author or default_author(), saved=saved)

    def mask_topic(self, name: str, mask_id: str | None, undo: bool = False) -> Topic:
        """With no id, of all the masks that were made under that name; with `undo`, of those last discarded."""
        made = self._folder.made
        if mask_id is None:
            runs = made.runs(with_discarded=undo)
            name = known_name(name, runs, "model-made object")
            topics = [Topic(MASK, (name, whole_id(run))) for run in runs[name]]
            return next((topic for topic in topics if undo and topic.names in made.rejected()), topics[0])
        name = known_name(name, current := made.current(), "model-made object")
        keys = made.masks(name, current[name]).set_index("id")["key"]
        if mask_id not in keys:
            raise BystanderError(f"{name!r} has no mask {mask_id!r}. The exported JSON has each one's `mask_id`.")
        return Topic(MASK, (keys[mask_id], mask_id))

    def as_text(self) -> str:
        return verdicts_as_text(sorted(self._verdicts.rows(), key=lambda row: row.time))

    def write_file(self, path: Path) -> Path:
        here = {(each.topic, each.author, each.time) for each in self._verdicts.rows()}
        if path.exists() and any((each.topic, each.author, each.time) not in here for each in read_verdicts(path)):
            raise BystanderError(f"{path} has verdicts that this audit lacks. Import it first, so that none is lost.")
        return write_new(path, self.as_text().encode(), overwrite=True)

    def read_file(self, path: Path) -> int:
        return self._verdicts.merge(read_verdicts(path))
