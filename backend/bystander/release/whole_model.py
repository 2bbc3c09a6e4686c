"""The whole model first: its headline measure, and every class, against the audited model's."""

from collections.abc import Collection, Iterator

from bystander.config import CheckConfig
from bystander.models.results import Accuracy, ClassAccuracy, headline_measure
from bystander.release.limits import GATE_LEVEL, photos_to_settle
from bystander.release.results import FAIL, INCONCLUSIVE, PASS, ModelCheck
from bystander.statistics import MIN_IMAGES, difference, share_of

# Among many small classes, some lose a photo or two under any retraining.
MIN_PHOTOS_LOST = 3
# A rare class is swamped by few false alarms, so it may gain no more of them than this share of its own photos.
ALARMS_PER_PHOTO = 0.5
ADVICE = (
    "Check that these are the right weights, or repair with a smaller --budget. If the loss is meant, "
    "raise `{key}` under [check] in audit.toml."
)


def check_whole_model(
    then: Accuracy, now: Accuracy, predicted: Collection[str], limits: CheckConfig
) -> list[ModelCheck]:
    """The headline measure, and each class that does not pass. `predicted` are the classes that the model has."""
    checks = [_headline(then, now, limits.accuracy_drop)] if then.mean_ap is not None else []
    level, present = GATE_LEVEL / max(2 * len(then.classes), 1), {each.name: each for each in now.classes}
    for before in then.classes:
        if before.name not in predicted:
            reason = f"The model has no output for {before.name}."
            checks.append(
                ModelCheck(name=before.name, is_class=True, result=FAIL, reason=reason, advice="Check its `classes`.")
            )
        elif after := present.get(before.name):
            negatives = then.images - before.images, now.images - after.images
            checks += _class_checks(before, after, negatives, limits.recall_drop, level)
    return checks


def constant_answer(rates: ClassAccuracy) -> ModelCheck | None:
    """A model that always gives one answer leans on nothing, and must not pass for that."""
    if rates.recall == 0:
        reason = f"It never sees {rates.name}. A model that sees nothing flips nothing."
    elif rates.false_alarm_rate == 1:
        reason = f"It sees {rates.name} in every photo without it. A model that always says yes flips nothing."
    else:
        return None
    return ModelCheck(
        name=rates.name, is_class=True, result=FAIL, reason=reason, advice="Check the weights and the threshold."
    )


def _headline(then: Accuracy, now: Accuracy, allowed: float) -> ModelCheck:
    name, (before, after) = headline_measure(then, now)
    if before is None or after is None:
        return ModelCheck(name=name, result=INCONCLUSIVE, reason="No photo has a class.", advice="Add labelled photos.")
    if before - after <= allowed + 1e-9:
        return ModelCheck(
            name=name, result=PASS, reason=f"{name} is {after:.1%}, against the audited model's {before:.1%}."
        )
    reason, advice = f"{name} fell from {before:.1%} to {after:.1%}.", ADVICE.format(key="accuracy_drop")
    fall = difference(share_of(before, then.images, GATE_LEVEL), share_of(after, now.images, GATE_LEVEL))
    if fall.low > 0:
        return ModelCheck(name=name, result=FAIL, reason=reason, advice=advice)
    needed = max(photos_to_settle(fall, allowed, now.images), MIN_IMAGES)
    return ModelCheck(name=name, result=INCONCLUSIVE, reason=reason, advice=advice, photos_needed=needed)


def _class_checks(
    before: ClassAccuracy, after: ClassAccuracy, negatives: tuple[int, int], allowed: float, level: float
) -> Iterator[ModelCheck]:
    """`negatives` counts the photos without the class, then and now."""
    errors = [
        (
            f"Recall fell from {before.recall:.0%} to {after.recall:.0%}",
            (1 - before.recall, 1 - after.recall),
            (before.images, after.images),
            allowed,
        )
    ]
    if before.false_alarm_rate is not None and after.false_alarm_rate is not None and min(negatives) > 0:
        rates = before.false_alarm_rate, after.false_alarm_rate
        most = min(allowed, ALARMS_PER_PHOTO * after.images / negatives[1])
        errors.append((f"False alarms rose from {rates[0]:.1%} to {rates[1]:.1%}", rates, negatives, most))
    for words, (was, is_now), (count_then, count_now), limit in errors:
        if is_now - was <= limit + 1e-9 or (is_now - was) * count_now < MIN_PHOTOS_LOST - 1e-6:
            continue
        rise = difference(share_of(is_now, count_now, level), share_of(was, count_then, level))
        yield ModelCheck(
            name=after.name,
            is_class=True,
            result=FAIL if rise.low > 0 else INCONCLUSIVE,
            reason=f"{words} for {after.name}.",
            advice=ADVICE.format(key="recall_drop"),
            photos_needed=None if rise.low > 0 else photos_to_settle(rise, limit, count_now),
        )
