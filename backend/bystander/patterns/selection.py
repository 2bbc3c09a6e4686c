"""Which pairs a scan tests, by which probes, and on which photos."""

import zlib
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from bystander.causes.cause import BACKGROUND_KIND, OBJECT_KIND, Cause
from bystander.edits.fills import GREY_FILL
from bystander.edits.photo_set import BACKGROUND
from bystander.files import digest_of
from bystander.loading.data import LoadedData, name_matrix
from bystander.loading.model import LoadedModel
from bystander.models.answers import Answers
from bystander.models.outputs import OutputMap
from bystander.patterns.probes import PROBES
from bystander.patterns.probes.probe import Lenders, Trial
from bystander.patterns.reliance import too_few
from bystander.patterns.survey import PairTest, Survey
from bystander.patterns.trials import Draw, Trials
from bystander.statistics import MIN_IMAGES

EXAMPLES = 8


def causes_of(data: LoadedData, background: bool) -> list[Cause]:
    """All that may be Spurious. Where there is a subject, the background is, asked for or not."""
    names = [name for name in data.dataset.objects if name != data.made.subject]
    present = name_matrix(names, [photo.sample.objects for photo in data.photos])
    causes = [
        Cause(name, OBJECT_KIND, flags, ~flags & data.was_searched(name))
        for name, flags in zip(names, present.T, strict=True)
    ]
    if (background or data.made.subject) and data.dataset.objects and BACKGROUND not in data.dataset.objects:
        everywhere = np.ones(len(data.photos), dtype=bool)
        causes.append(Cause(BACKGROUND, BACKGROUND_KIND, everywhere, ~everywhere))
    return causes + [cause for probe in PROBES.values() for cause in probe.causes(data)]


@dataclass(frozen=True)
class Selection:
    survey: Survey
    outputs: OutputMap
    fill: str = GREY_FILL
    # The photos that may be tried; all of them, if None.
    allowed: np.ndarray | None = None
    # Likewise, those that may lend pixels.
    lending: np.ndarray | None = None

    @classmethod
    def of(
        cls, model: LoadedModel, answers: Answers, background: bool, answered: np.ndarray | None = None
    ) -> "Selection":
        """`answered` flags the photos in `answers`, where those are not all."""
        causes, detected = causes_of(model.data, background), np.zeros_like(model.labels)
        answered = np.ones(len(detected), dtype=bool) if answered is None else answered
        detected[answered] = answers.detected
        survey = Survey(
            model.data,
            model.outputs.classes,
            causes,
            model.labels,
            model.known_labels,
            detected,
            model.exposure,
            answered,
        )
        return cls(survey, model.outputs)

    def for_any_model(self) -> "Selection":
        """With photos chosen by their labels alone, so that two models get the same."""
        return replace(self, survey=replace(self.survey, detected=np.ones_like(self.survey.detected)))

    def knows(self, test: PairTest) -> bool:
        if test.probe not in PROBES or not self.survey.has_pair(*test.pair):
            return False
        return self.survey.cause(test.spurious).kind in PROBES[test.probe].cause_kinds

    def tests(self, requested: Collection[PairTest] = ()) -> list[PairTest]:
        """What each probe proposes, and those of the requested that can be made."""
        if not self.survey.causes:
            return []
        proposed = [PairTest(*pair, name) for name, probe in PROBES.items() for pair in probe.proposals(self.survey)]
        return list(dict.fromkeys([*proposed, *filter(self.knows, requested)]))

    def tests_of(self, main: str, spurious: str) -> list[PairTest]:
        """For a pair that a person asks about: every test that has photos enough, or else the first, to say why not."""
        tests = list(filter(self.knows, (PairTest(main, spurious, name) for name in PROBES)))
        return [test for test in tests if not self.obstacle(test)] or tests[:1]

    def splits(self, test: PairTest) -> dict[str, float]:
        place = self.survey.place(*test.pair)
        return {key: values[place].item() for key, values in self.survey.splits.items()}

    def obstacle(self, test: PairTest) -> str | None:
        """Why a test cannot be made, if the counts alone say so."""
        if not self.outputs.can_change(test.main, test.spurious):
            return "not tested: with Spurious set aside, the model has no other class to choose"
        count = self.available(test)
        return too_few(count) if count < MIN_IMAGES else None

    def available(self, test: PairTest) -> int:
        probe = PROBES[test.probe]
        if self.allowed is None:
            return probe.count_photos(self.survey, *test.pair)
        return len(self._in_order(probe.photos(self.survey.pair(*test.pair))))

    def trials(self, test: PairTest) -> Trials:
        probe, pair = PROBES[test.probe], self.survey.pair(*test.pair)
        common = Trial(probe, test.main, test.spurious, pair.cause.kind, pair.data.has_region(test.main), self.fill)
        donors, control_donors = map(self._draw, probe.lenders(pair))
        photos = probe.arranged(pair, self._in_order(probe.photos(pair)))
        key = digest_of([(zlib.crc32(draw.candidates.tobytes()), draw.purpose) for draw in (donors, control_donors)])
        return Trials(replace(common, look=pair.cause.look, lenders_key=key), photos, donors, control_donors)

    def examples(self, test: PairTest) -> list[str]:
        """The digests of a few photos with both."""
        pair = self.survey.pair(*test.pair)
        return self.survey.data.digests[self._in_order(pair.has_main & pair.cause.present)[:EXAMPLES]].tolist()

    def _draw(self, lenders: Lenders) -> Draw:
        if not lenders.flags.any():
            return Draw(np.zeros(0, dtype=int), lenders.purpose)
        flags = lenders.flags if self.lending is None else lenders.flags & self.lending
        from_train = flags & self.survey.exposure.fitting
        return Draw(
            self.survey.in_order(from_train if lenders.prefers_train and from_train.sum() > 1 else flags),
            lenders.purpose,
        )

    def _in_order(self, flags: np.ndarray) -> np.ndarray:
        return self.survey.in_order(flags if self.allowed is None else flags & self.allowed)
