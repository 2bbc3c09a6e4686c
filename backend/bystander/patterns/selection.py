"""Which pairs a scan tests, by which probes, and on which photos."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bystander.edits.cast import BACKGROUND
from bystander.edits.edit import GREY_FILL
from bystander.files import seed_of
from bystander.loading.model import Bench, name_matrix
from bystander.models.decisions import Answers
from bystander.patterns.evidence import MIN_IMAGES, too_few
from bystander.patterns.splits import chance_of_avoiding, split_table
from bystander.patterns.trials import ALARM, HIDE, PASTE, SWAP, Test, Trials
from bystander.statistics import LEVEL

MAX_SCREENED_PASTES = 12


@dataclass(frozen=True)
class Agenda:
    bench: Bench
    answers: Answers
    background: bool = False
    fill: str = GREY_FILL
    # The photos that may be tried; all of them, if None.
    allowed: np.ndarray | None = None

    @cached_property
    def objects(self) -> list[str]:
        """What may be Spurious."""
        own = [name for name in self.bench.dataset.objects if name != self.bench.made.subject]
        return own + [BACKGROUND] * self._tests_background

    @cached_property
    def _tests_background(self) -> bool:
        return (self.background or bool(self.bench.made.subject)) and BACKGROUND not in self.bench.dataset.objects

    @cached_property
    def _presence(self) -> tuple[np.ndarray, np.ndarray]:
        """Where each object is, and where it is not, as (photos, objects)."""
        present = name_matrix(self.objects, [photo.sample.objects for photo in self.bench.photos])
        if self._tests_background:
            present[:, -1] = True
        return present, ~present & np.column_stack([self.bench.was_searched(name) for name in self.objects])

    @cached_property
    def _splits(self) -> dict[str, np.ndarray]:
        arrays, exposure = (self.bench.labels, self.answers.detected, *self._presence), self.bench.exposure
        splits = split_table(*arrays)
        for prefix, chosen in (("unseen", exposure.unseen), ("train", exposure.fitting)):
            part = split_table(*(each[chosen] for each in arrays))
            splits |= {f"{prefix}_{key}": values for key, values in part.items() if key != "bias"}
        return splits

    @cached_property
    def _order(self) -> np.ndarray:
        """One seeded order for all pairs, so that they share photos, and so edits."""
        order = np.argsort([seed_of("scan", photo.digest) for photo in self.bench.photos], kind="stable")
        return order if self.allowed is None else order[self.allowed[order]]

    @cached_property
    def _places(self) -> dict[tuple[str, str], tuple[int, int]]:
        return {
            (main, spurious): (row, column)
            for row, main in enumerate(self.bench.decisions.classes)
            for column, spurious in enumerate(self.objects)
            if main != spurious
        }

    def knows(self, test: Test) -> bool:
        return test[:2] in self._places and (test.probe != SWAP or self._is_background(test))

    def facts(self, test: Test) -> dict[str, Any]:
        place = self._places[test[:2]]
        return test._asdict() | {key: values[place].item() for key, values in self._splits.items()}

    def tests(self, requested: Collection[Test] = ()) -> list[Test]:
        """Hiding for every pair, and the other probes where they have something to go on."""
        return list(dict.fromkeys([*self._default_tests(), *filter(self.knows, requested)]))

    def _default_tests(self) -> Iterator[Test]:
        splits, avoiding = self._splits, []
        alarms = np.nan_to_num(1 - splits["just_spurious_accuracy"]) * splits["just_spurious_images"]
        chances = chance_of_avoiding(splits)
        for pair, place in self._places.items():
            yield Test(*pair, HIDE)
            if self._is_background(Test(*pair, SWAP)):
                yield Test(*pair, SWAP)
            elif round(alarms[place]) >= MIN_IMAGES:
                yield Test(*pair, ALARM)
            if chances[place] * len(self._places) <= LEVEL and splits["just_main_images"][place] >= MIN_IMAGES:
                avoiding.append((chances[place], Test(*pair, PASTE)))
        yield from (test for _, test in sorted(avoiding)[:MAX_SCREENED_PASTES])

    def obstacle(self, test: Test) -> str | None:
        """Why a test cannot be made, if the counts alone say so."""
        if not self.bench.decisions.can_change(test.main, test.spurious):
            return "not tested: with Spurious set aside, the model has no other class to choose"
        count = self.available(test)
        return too_few(count) if count < MIN_IMAGES else None

    def available(self, test: Test) -> int:
        if test.probe == HIDE and self.allowed is None:
            return int(self._splits["both_images"][self._places[test[:2]]])
        return len(self._photos(test))

    def trials(self, test: Test) -> Trials:
        row, column = self._places[test[:2]]
        has_main, none = self.bench.labels[:, row], np.zeros(0, dtype=int)
        is_placed = test.main in self.bench.dataset.objects or bool(self.bench.made.subject)
        donors = control_donors = none
        if test.probe == PASTE:
            donors, control_donors = (self._in_order(flags[:, column]) for flags in self._presence)
        elif test.probe == SWAP:
            placed = self.bench.placed(test.main)
            others = ~has_main & (placed if test.main not in self.bench.dataset.objects else True)
            # From train where it can, since those are the backgrounds that the model has tied to each class.
            train = self.bench.exposure.fitting
            donors, control_donors = (
                self._in_order(flags & train) if len(self._in_order(flags & train)) > 1 else self._in_order(flags)
                for flags in (others, has_main & placed)
            )
        photos = self._photos(test)
        return Trials(
            test, self.bench.cast, photos, donors, control_donors, is_placed, self._is_background(test), self.fill
        )

    def _photos(self, test: Test) -> np.ndarray:
        row, column = self._places[test[:2]]
        has_main, (present, absent) = self.bench.labels[:, row], (flags[:, column] for flags in self._presence)
        if self._is_background(test):
            return self._in_order(has_main & self.bench.placed(test.main))
        if test.probe == ALARM:
            return self._in_order(~has_main & present & self.answers.detected[:, row])
        return self._in_order(has_main & (absent if test.probe == PASTE else present))

    def _in_order(self, flags: np.ndarray) -> np.ndarray:
        return self._order[flags[self._order]]

    def _is_background(self, test: Test) -> bool:
        return self._tests_background and test.spurious == BACKGROUND
