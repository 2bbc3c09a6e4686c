"""What one test's edits did to the model's answers, as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np
import scipy

from bystander.models.answers import Answers
from bystander.patterns.probes.probe import Probe
from bystander.patterns.results import Outcome

# A flip is put down to a look where its push is this much of what moved the score.
PUSHED_SHARE = 1 / 3
MIN_EACH_SIDE = 2


def separation(scores: np.ndarray, has_main: np.ndarray, threshold: float) -> float:
    """Main's mean score with Main, less that without. Shifts are shares of it, so no bias or rescaling changes them."""
    if has_main.all() or not has_main.any():
        # With one side alone, the other is taken to lie as far from the threshold.
        return max(2 * abs(float(scores.mean()) - scipy.special.logit(threshold)), float(scores.std()))
    # The floor keeps a model that hardly tells the two apart from making any change look vast.
    return max(float(scores[has_main].mean() - scores[~has_main].mean()), float(scores.std()) / 2)


@dataclass(frozen=True)
class Effects:
    """Each array has an entry for every usable photo. Those of the test and the control count only where `compared`."""

    detected: np.ndarray
    compared: np.ndarray
    unseen: np.ndarray
    groups: np.ndarray
    # Whether the answer changed.
    edit_flips: np.ndarray
    test_flips: np.ndarray
    control_flips: np.ndarray
    # The answer that the control's is held against.
    control_was_detected: np.ndarray
    # The change of score as a share of the separation. Positive where Spurious raises Main's score.
    edit_shifts: np.ndarray
    test_shifts: np.ndarray
    control_shifts: np.ndarray

    @classmethod
    def of(cls, outcomes: Sequence[Outcome], probe: Probe, separation: float, midpoint: float = 0) -> "Effects":
        usable = [outcome for outcome in outcomes if outcome.is_usable]
        original = _stacked([outcome.original for outcome in usable])
        edited = _stacked([outcome.edited or outcome.original for outcome in usable])
        test = _stacked([outcome.test or outcome.original for outcome in usable])
        control = _stacked([outcome.control or outcome.original for outcome in usable])
        control_original = _stacked([outcome.other_original or outcome.original for outcome in usable])
        # A model with one score for all photos has no scale of its own. Its logits stand in.
        scale = (-1 if probe.adds_spurious else 1) / (separation or 1.0)
        effects = cls(
            original.detected,
            np.array([outcome.control is not None for outcome in usable], dtype=bool),
            np.array([outcome.unseen for outcome in usable], dtype=bool),
            np.array([outcome.group for outcome in usable], dtype=int),
            edited.detected != original.detected,
            test.detected != original.detected,
            control.detected != control_original.detected,
            control_original.detected,
            scale * (original.score - edited.score),
            scale * (original.score - test.score),
            scale * (control_original.score - control.score),
        )
        return effects.without_damage(original.score - midpoint) if probe.damages and len(effects) else effects

    def without_damage(self, sureness: np.ndarray) -> "Effects":
        """Damage moves each score towards the classes' midpoint, in step with how far from it it lay.

        What is left is the push: how far an edit would move a photo that lay at the midpoint.
        """
        if min((sureness > 0).sum(), (sureness < 0).sum()) < MIN_EACH_SIDE:
            # Where every photo of the class has the look, the two cannot be told apart, and the control must do.
            return self
        test, control = (_at_zero(shifts, sureness) for shifts in (self.test_shifts, self.control_shifts))
        # The other looks may explain a push. Where they push the other way, that adds nothing to it.
        control += np.clip(control.mean(), min(test.mean(), 0), max(test.mean(), 0)) - control.mean()
        is_pushed = test.mean() * np.sign(self.test_shifts) >= PUSHED_SHARE * np.abs(self.test_shifts)
        return replace(self, test_shifts=test, control_shifts=control, test_flips=self.test_flips & is_pushed)

    def __len__(self) -> int:
        return len(self.detected)

    @property
    def shifts(self) -> np.ndarray:
        return self.test_shifts - self.control_shifts

    def part(self, chosen: np.ndarray) -> "Effects":
        return Effects(*(getattr(self, field.name)[chosen] for field in fields(self)))

    def as_counted_by(self, probe: Probe) -> "Effects":
        """For a one-way probe, with only the flips that lose a detection, or only those that gain one."""
        if not probe.one_way:
            return self
        lost = probe.counts_losses(self.edit_flips[self.detected].sum(), self.edit_flips[~self.detected].sum())
        return replace(
            self,
            test_flips=self.test_flips & (self.detected == lost),
            control_flips=self.control_flips & (self.control_was_detected == lost),
        )

    def all_compared(self) -> "Effects":
        """Where a photo had no room for a control, all that its edit did is put down to Spurious."""
        return replace(
            self,
            compared=np.ones(len(self), dtype=bool),
            test_flips=np.where(self.compared, self.test_flips, self.edit_flips),
            test_shifts=np.where(self.compared, self.test_shifts, self.edit_shifts),
        )


def _at_zero(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Values whose mean is the intercept of the least-squares line, and whose spread gives that intercept's error."""
    design = np.column_stack([np.ones(len(values)), places])
    inverse = np.linalg.pinv(design)
    line = inverse @ values
    return line[0] + len(values) * inverse[0] * (values - design @ line)


def _stacked(answers: Sequence[Answers]) -> Answers:
    scores = np.array([answer.score for answer in answers], dtype=float)
    return Answers(scores, np.zeros(0), np.array([answer.detected for answer in answers], dtype=bool))
