"""The whole model first: its headline measure, and every class, against the audited model's."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
import scipy

from bystander.causes.gap import MIN_UNUSUAL
from bystander.config import CheckConfig
from bystander.loading.accuracy import measure_accuracy
from bystander.loading.model import LoadedModel
from bystander.models.answers import Answers, is_top_right
from bystander.models.results import Accuracy, ClassAccuracy, headline_measure
from bystander.release.balanced_mix import BalancedMix, Worth
from bystander.release.limits import photos_to_settle
from bystander.release.results import FAIL, INCONCLUSIVE, PASS, ModelCheck
from bystander.statistics import LEVEL, MIN_IMAGES, Estimate, difference, paired_difference, share_of

# Among many small classes, some lose a photo or two under any retraining.
MIN_PHOTOS_LOST = 3
# A rare class is swamped by few false alarms, so it may gain no more of them than this share of its own photos.
ALARMS_PER_PHOTO = 0.5
JACKKNIFE_PARTS = 10
ADVICE = "Check that these are the right weights. If the loss is meant, raise `{key}` under [check] in audit.toml."
MORE_PHOTOS = "Add unseen photos, unusual ones above all."
RESTORE = "Put its val or test photos back. If the change is meant, scan and give a verdict again."


@dataclass(frozen=True)
class Paired:
    """The audited model and the other, with their answers on the same photos."""

    sides: tuple[tuple[LoadedModel, Answers], tuple[LoadedModel, Answers]]
    photos: np.ndarray

    def accuracy_drop(self) -> Estimate:
        before, after = (is_top_right(model.labels, answers.detected) for model, answers in self.sides)
        return self._drop(before, after, self.photos & self.sides[0][0].labels.any(axis=1), LEVEL)

    def class_drop(self, name: str, has_class: bool, level: float) -> Estimate:
        """Of the right answers among the photos that have the class, or among those that lack it."""
        before, after = (own.detected[:, model.outputs.classes.index(name)] == has_class for model, own in self.sides)
        data = self.sides[0][0].data
        return self._drop(
            before, after, self.photos & data.knows_label(name) & (data.has_label(name) == has_class), level
        )

    def ap_drop(self, drop: float, names: Collection[str]) -> Estimate:
        """AP is no mean over photos, so its interval is by the jackknife."""
        parts, drops = self.sides[0][0].data.groups % JACKKNIFE_PARTS, []
        for part in range(JACKKNIFE_PARTS):
            kept = self.photos & (parts != part)
            before, after = (_mean_ap(measure_accuracy(*side, scoring=kept), names) for side in self.sides)
            drops.append((before or 0) - (after or 0))
        half = scipy.special.stdtrit(JACKKNIFE_PARTS - 1, 1 - LEVEL / 2) * np.sqrt(
            (JACKKNIFE_PARTS - 1) * np.var(drops)
        )
        return Estimate(drop, drop - float(half), drop + float(half))

    def _drop(self, before: np.ndarray, after: np.ndarray, rows: np.ndarray, level: float) -> Estimate:
        return paired_difference(before[rows], after[rows], self.sides[0][0].data.groups[rows], level)


@dataclass(frozen=True)
class Reference:
    """The figures to hold a model to, and its own on the same photos."""

    then: Accuracy
    now: Accuracy
    # None where only the figures travelled.
    paired: Paired | None = None
    # Whether only its numbers of photos are held.
    counts_only: bool = False


def check_whole_model(
    reference: Reference, mix: BalancedMix, predicted: Collection[str], limits: CheckConfig
) -> list[ModelCheck]:
    """The headline measure, and each class that does not pass. `predicted` are the classes that the model has."""
    then, now = reference.then, reference.now
    checks = (
        list(_headline(reference, mix, limits.accuracy_drop))
        if then.mean_ap is not None and not reference.counts_only
        else []
    )
    for before in then.classes:
        after = now.of_class(before.name)
        if before.name not in predicted:
            reason = f"The model has no output for {before.name}."
            checks.append(_of_class(before.name, FAIL, reason, "Check its `classes`."))
        elif before.images >= MIN_UNUSUAL and 2 * (count := after.images if after else 0) < before.images:
            reason = f"{before.name} had {before.images:,} unseen photos, and now has {count:,} that can be used."
            checks.append(_of_class(before.name, INCONCLUSIVE, reason, RESTORE))
        if after and before.name in predicted and not reference.counts_only:
            checks += _class_checks(reference, mix, before, after, limits.recall_drop)
    return checks


def check_coverage(model: LoadedModel, photos: np.ndarray) -> Iterator[ModelCheck]:
    """A pass needs photos that could have shown a loss."""
    if photos.sum() < MIN_IMAGES:
        reason = f"Only {photos.sum():,} unseen photos can be used, which is too few to show a loss."
        advice = "Add a val or test split that the model has not trained on."
        yield ModelCheck(name="Photos", result=INCONCLUSIVE, reason=reason, advice=advice, photos_needed=MIN_IMAGES)
        return
    expected = model.labels[~photos].sum(axis=0) * photos.sum() / max((~photos).sum(), 1)
    for column in np.flatnonzero((expected >= MIN_UNUSUAL) & ~model.labels[photos].any(axis=0)):
        name = model.outputs.classes[column]
        yield _of_class(name, INCONCLUSIVE, f"{name} has no unseen photo that can be used.", RESTORE)


def constant_answer(rates: ClassAccuracy) -> ModelCheck | None:
    """A model that always gives one answer leans on nothing, and must not pass for that."""
    if rates.recall == 0:
        reason = f"It never sees {rates.name}. A model that sees nothing flips nothing."
    elif rates.false_alarm_rate == 1:
        reason = f"It sees {rates.name} in every photo without it. A model that always says yes flips nothing."
    else:
        return None
    return _of_class(rates.name, FAIL, reason, "Check the weights and the threshold.")


def _of_class(name: str, result: str, reason: str, advice: str, needed: int | None = None) -> ModelCheck:
    return ModelCheck(name=name, is_class=True, result=result, reason=reason, advice=advice, photos_needed=needed)


def _mean_ap(accuracy: Accuracy, names: Collection[str]) -> float | None:
    own = [each.ap for each in accuracy.classes if each.name in names]
    return float(np.mean(own)) if own else None


def _headline(reference: Reference, mix: BalancedMix, allowed: float) -> Iterator[ModelCheck]:
    then, now, paired, worth, among = reference.then, reference.now, reference.paired, mix.overall, ""
    name, (before, after) = headline_measure(then, now)
    is_ap, names = then.top_1 is None or now.top_1 is None, {each.name for each in then.classes} - set(mix.recall)
    if is_ap and mix.recall:
        # The labelled classes are held by their recall and false alarms, on the balanced mix.
        before, after, among = _mean_ap(then, names), _mean_ap(now, names), " of the classes with no spurious cause"
        if before is None:
            return
    if before is None or after is None:
        yield ModelCheck(name=name, result=INCONCLUSIVE, reason="No photo has a class.", advice="Add labelled photos.")
        return
    reason = f"{name}{among} is {after:.1%}, against the audited model's {before:.1%}."
    if worth.then.value or worth.now.value:
        balanced = f"{after - worth.now.value:.1%}, against the audited model's {before - worth.then.value:.1%}"
        plain = f"On the photos as they come, it is {after:.1%} against {before:.1%}."
        reason = f"On the balanced mix, accuracy is {balanced}. {plain}"
    if before - after - worth.given_up.value <= allowed + 1e-9:
        yield ModelCheck(name=name, result=PASS, reason=reason)
        return
    fall = difference(share_of(before, then.images), share_of(after, now.images))
    if paired:
        fall = paired.ap_drop(before - after, names) if is_ap else paired.accuracy_drop()
    fall = difference(fall, worth.given_up)
    reason += f" It may fall by {100 * allowed:g} points at most."
    if fall.low > 0:
        yield ModelCheck(name=name, result=FAIL, reason=reason, advice=ADVICE.format(key="accuracy_drop"))
    else:
        needed = max(photos_to_settle(fall, allowed, now.images), MIN_IMAGES)
        yield ModelCheck(name=name, result=INCONCLUSIVE, reason=reason, advice=MORE_PHOTOS, photos_needed=needed)


def _class_checks(
    reference: Reference, mix: BalancedMix, before: ClassAccuracy, after: ClassAccuracy, allowed: float
) -> Iterator[ModelCheck]:
    name, level = after.name, LEVEL / len(reference.then.classes)
    negatives = reference.then.images - before.images, reference.now.images - after.images
    sides = [(True, (1 - before.recall, 1 - after.recall), (before.images, after.images), allowed)]
    if before.false_alarm_rate is not None and after.false_alarm_rate is not None and min(negatives) > 0:
        most = min(allowed, ALARMS_PER_PHOTO * after.images / negatives[1])
        sides.append((False, (before.false_alarm_rate, after.false_alarm_rate), negatives, most))
    for has_class, (was, is_now), (count_then, count_now), limit in sides:
        worth = (mix.recall if has_class else mix.false_alarms).get(name, Worth())
        more_errors = is_now - was - worth.given_up.value
        if more_errors <= limit + 1e-9 or more_errors * count_now < MIN_PHOTOS_LOST - 1e-6:
            continue
        rise = difference(share_of(is_now, count_now, level), share_of(was, count_then, level))
        rise = difference(
            reference.paired.class_drop(name, has_class, level) if reference.paired else rise, worth.given_up
        )
        words = "Recall fell from {:.0%} to {:.0%}" if has_class else "False alarms rose from {:.1%} to {:.1%}"
        as_they_come, balanced = (
            np.array([was, is_now]),
            np.clip([was + worth.then.value, is_now + worth.now.value], 0, 1),
        )
        reason = f"{words.format(*np.abs(has_class - as_they_come))} for {name}."
        if worth.then.value or worth.now.value:
            reason += f" On the balanced mix, {words.lower().format(*np.abs(has_class - balanced))}."
        if rise.low > 0:
            yield _of_class(name, FAIL, reason, ADVICE.format(key="recall_drop"))
        else:
            yield _of_class(name, INCONCLUSIVE, reason, MORE_PHOTOS, photos_to_settle(rise, limit, count_now))
