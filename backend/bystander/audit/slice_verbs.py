"""Finding slices, asking for them in words, and judging them."""

import re

import pandas as pd

from bystander.audit.base import AuditBase, default_author, known_name
from bystander.audit.slicing import Concept, Slicing, saved_details
from bystander.config import resolve_path
from bystander.errors import BystanderError
from bystander.progress import Progress, silent
from bystander.slices.cohorts import FALSE_ALARMS, MISSES
from bystander.slices.naming import caption_keywords
from bystander.store.verdicts import ATTRIBUTE, KEPT, NO, SLICE, YES, Subject, Verdict

KEYWORD_PHOTOS = 10
MAX_WORDS_LENGTH = 200


class SliceVerbs(AuditBase):
    def slice(
        self,
        *,
        clip: str | None = None,
        epochs: int | None = None,
        captions: int = 3,
        force: bool = False,
        progress: Progress = silent,
    ) -> pd.DataFrame:
        """With `epochs`, the amplified model trains all layers. The top `captions` slices get sentence captions."""
        self.jobs.run("slice", progress, clip=clip, epochs=epochs, captions=captions, force=force)
        return self.slices()

    def slices(self) -> pd.DataFrame:
        """Ranked. `images` holds each slice's paths, the most typical first."""
        slicing = self._current(self.latest_slicing(), "slice")
        table, paths = self.slices_with_verdicts(slicing), slicing.photos["path"].to_dict()
        images = [[str(resolve_path(self.path, paths[p])) for p in own if p in paths] for own in table["photos"]]
        keywords = [slice_keywords(slicing, row) for row in table.to_dict("records")]
        return table.drop(columns="photos").assign(keywords=keywords, images=images)

    def latest_slicing(self) -> Slicing | None:
        return self._view(Slicing, self._folder.slicings.latest())

    def slices_with_verdicts(self, slicing: Slicing) -> pd.DataFrame:
        table = slicing.slices()
        newest = {
            subject.names[0]: views[0].verdict for subject, views in self._folder.verdicts.standing(SLICE).items()
        }
        return table.assign(verdict=pd.Series([newest.get(each) for each in table["id"]], dtype=object))

    def label_slice(
        self, slice_id: str, verdict: str | None, *, note: str = "", author: str | None = None
    ) -> Verdict | None:
        details = self._folder.verdicts.saved_slices().get(slice_id)
        if details is None and (slicing := self.latest_slicing()):
            details = next(
                (saved_details(row) for row in slicing.slices().to_dict("records") if row["id"] == slice_id), None
            )
        if details is None:
            raise BystanderError(f"This audit has no slice {slice_id!r}. `bystander slices` lists their ids.")
        return self._record(Subject(SLICE, (slice_id,)), verdict, author, note, details)

    def ask(self, words: str, *, progress: Progress = silent) -> pd.DataFrame:
        """Each class's accuracy with and without what the words describe. `concept(words)` has the photos."""
        self.jobs.run("ask", progress, words=tidy_words(words))
        return self._current(self.concept(words), "ask").by_class()

    def concept(self, name: str) -> Concept | None:
        """The latest answer for these words, or for a slice's id."""
        found = (each for each in self._folder.concepts.all() if each.summary["concept"] == tidy_words(name))
        return self._view(Concept, next(found, None))

    def concept_of_slice(self, slice_id: str) -> Concept | None:
        return self.concept(self._folder.verdicts.saved_slices().get(slice_id, {}).get("words") or slice_id)

    def keep(self, words: str, label: str, *, false_alarms: bool = False, author: str | None = None) -> str:
        """Keep a class's photos that match words already asked for as a slice, and give its id."""
        concept = self._current(self.concept(words), "ask")
        label = known_name(label, concept.summary["model"]["classes"], "class")
        details = concept.as_slice(label, FALSE_ALARMS if false_alarms else MISSES)
        self._folder.verdicts.record(Subject(KEPT, (details["id"],)), YES, author or default_author(), details=details)
        return details["id"]

    def correct(self, concept: str, photo: str, present: bool, *, author: str | None = None) -> None:
        """Say whether a photo, by its digest, shows a concept. Later estimates and repairs learn from it."""
        subject = Subject(ATTRIBUTE, (tidy_words(concept), photo))
        self._folder.verdicts.record(subject, YES if present else NO, author or default_author())


def slice_keywords(slicing: Slicing, row: dict) -> list[str]:
    captions = slicing.captions(row["photos"][:KEYWORD_PHOTOS]).values()
    return caption_keywords([text for text, _ in captions], row["label"])


def object_name(phrase: str) -> str:
    """`in the snow` is looked for as `snow`."""
    return re.sub(r"^((in|on|at|under|behind|with|through) )?((an?|the) )?", "", phrase)


def tidy_words(words: str) -> str:
    tidy = " ".join(words.split())
    if not 0 < len(tidy) <= MAX_WORDS_LENGTH:
        raise BystanderError(f'Ask in a few words, such as "at night": {MAX_WORDS_LENGTH} characters at most.')
    return tidy
