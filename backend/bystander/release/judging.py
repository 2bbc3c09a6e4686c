"""The one judgement, which `check`, `compare`, a repair's conclusion, the pages and the report all show."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bystander.config import CheckConfig
from bystander.data.exposure import find_exposure
from bystander.eta import in_portions, portion
from bystander.findings.measurement import Meter
from bystander.findings.sources import Search
from bystander.findings.targets import NoSuchPair, Target, targets_of
from bystander.loading.accuracy import measure_accuracy
from bystander.loading.model import LoadedModel
from bystander.models.answers import Answers
from bystander.models.chance import is_at_chance
from bystander.models.downloads import Unavailable
from bystander.release.balanced_mix import BalancedMix
from bystander.release.labelled_causes import check_cause
from bystander.release.new_findings import Reviewed, check_new_findings
from bystander.release.results import (
    FAIL,
    INCONCLUSIVE,
    PASS,
    SEVERITY,
    Judgement,
    ModelCheck,
    PatternCheck,
    Ruling,
    worst_result,
)
from bystander.release.whole_model import Paired, Reference, check_coverage, check_whole_model, constant_answer
from bystander.verdicts import SPURIOUS, Baseline, PairDetails, Verdict


@dataclass(frozen=True)
class Standards:
    """What a team has said, which a model is held to."""

    limits: CheckConfig
    reviewed: Reviewed
    labelled: Sequence[Verdict]
    # The figures of the models that the verdicts were given on.
    baselines: Sequence[Baseline]
    # Why regions could not be searched, where they should have been.
    unsearched: str | None


def gate_photos(model: LoadedModel, audited: LoadedModel | None) -> np.ndarray:
    return model.held_out.scoring & (audited or model).held_out.scoring


def judge(search: Search, audited: LoadedModel | None, standards: Standards) -> Judgement:
    """Of the search's model. `audited` is None where that is the audited one."""
    model, limits = search.model, standards.limits
    meter, audited_meter, photos = Meter(model), Meter(audited) if audited else None, gate_photos(model, audited)
    targets, missing = _targets(search, standards.labelled)
    with portion(0.2):
        held = [_held(target, meter, audited_meter, photos, limits.limit) for target in in_portions(targets)]
    answers = model.outputs.answers(meter.logits)
    references = _references(model, audited, answers, photos, standards.baselines, targets)
    mix = BalancedMix.of(targets, held, photos)
    whole_model = _whole_model(model, answers, photos, references, mix, targets, limits)
    patterns = [*(_with_its_class(check, whole_model, references) for check in held), *missing]
    unsearched = standards.unsearched
    try:
        patterns += check_new_findings(search, meter, photos, standards.reviewed, limits.limit, audited is None)
    except Unavailable as error:
        unsearched = unsearched or str(error)
    if unsearched:
        advice = "Run `bystander scan` where its models can be had, and export the verdicts, which carry the regions."
        reason = f"Part of the search for new findings did not run. {unsearched}"
        whole_model.append(ModelCheck(name="Search", result=INCONCLUSIVE, reason=reason, advice=advice))
    return Judgement(
        **limits.model_dump(),
        result=worst_result([*whole_model, *patterns]),
        reason=_reason(whole_model, patterns),
        whole_model=whole_model,
        patterns=patterns,
        photos=int(photos.sum()),
        on_unseen=bool(model.trained_on is not None and photos.any()),
    )


def _targets(search: Search, labelled: Sequence[Verdict]) -> tuple[list[Target], list[PatternCheck]]:
    """With a line for each verdict whose cause cannot be found here."""
    targets, missing = [], []
    for verdict in labelled:
        try:
            targets += targets_of(search, verdict)
            continue
        except NoSuchPair:
            reason, advice = "The model and this data have no such pair.", "Check the data, or withdraw the verdict."
        except Unavailable:
            reason, advice = "The model that finds it in the photos could not be loaded.", None
        main, spurious = verdict.main_and_spurious
        missing.append(
            PatternCheck(
                main=main,
                spurious=spurious,
                slice=verdict.slice_id,
                verdict=SPURIOUS,
                result=INCONCLUSIVE,
                reason=reason,
                advice=advice,
            )
        )
    return targets, missing


def _held(target: Target, meter: Meter, audited: Meter | None, photos: np.ndarray, limit: float) -> PatternCheck:
    before = None
    if audited and {*target.classes} <= {*audited.model.outputs.classes}:
        before = audited.measure(replace(target, model=audited.model), photos)
    return check_cause(target, meter.measure(target, photos), before, limit)


def _references(
    model: LoadedModel,
    audited: LoadedModel | None,
    answers: Answers,
    photos: np.ndarray,
    baselines: Sequence[Baseline],
    targets: Sequence[Target],
) -> list[Reference]:
    references = []
    if audited:
        sides = (audited, audited.answers()), (model, answers)
        then, now = (measure_accuracy(*side, scoring=photos) for side in sides)
        references.append(Reference(then, now, Paired(sides, photos) if photos.any() else None))
    # Figures that travelled are from all the scoring photos, those that a repair was chosen on included.
    now = measure_accuracy(model, answers, scoring=find_exposure(model.data.photos, model.trained_on).scoring)
    for baseline in baselines:
        # Those of a model that is at hand say only which photos there were.
        is_at_hand = baseline.model in (each.classifier.digest for each in (model, audited) if each)
        references.append(Reference(baseline.accuracy, now, counts_only=is_at_hand))
    for target in targets:
        saved, rates = target.saved, now.of_class(target.main)
        # A verdict of format 1 has Main's rates alone.
        if isinstance(saved, PairDetails) and saved.model is None and saved.recall is not None and rates:
            rates = rates.model_copy(update={"recall": saved.recall, "false_alarm_rate": saved.false_alarm_rate})
            references.append(Reference(now.model_copy(update={"classes": [rates], "mean_ap": None}), now))
    return references


def _whole_model(
    model: LoadedModel,
    answers: Answers,
    photos: np.ndarray,
    references: list[Reference],
    mix: BalancedMix,
    targets: Sequence[Target],
    limits: CheckConfig,
) -> list[ModelCheck]:
    """The worst word on each class, and on the headline measure."""
    # A class that the data no longer has cannot be held.
    predicted = {*model.outputs.classes} | (
        {each.name for reference in references for each in reference.then.classes} - {*model.data.dataset.classes}
    )
    checks = [check for each in references for check in check_whole_model(each, mix, predicted, limits)]
    accuracy = measure_accuracy(model, answers, scoring=photos)
    labelled = (accuracy.of_class(target.main) for target in targets)
    checks += [check for rates in labelled if rates and (check := constant_answer(rates))]
    checks += check_coverage(model, photos)
    if is_at_chance(model.labels, answers, model.known_labels):
        reason, advice = "The model does no better than chance.", "Check the weights and `classes`."
        checks.append(ModelCheck(name="Chance", result=FAIL, reason=reason, advice=advice))
    worst: dict[tuple[str, bool], ModelCheck] = {}
    for check in sorted(checks, key=_severity, reverse=True):
        worst.setdefault((check.name, check.is_class), check)
    return sorted(worst.values(), key=lambda check: check.is_class)


def _with_its_class(check: PatternCheck, whole_model: list[ModelCheck], references: list[Reference]) -> PatternCheck:
    """A pattern is not gone where its class went with it."""
    recalls = [
        (before.recall, after.recall)
        for each in references
        if (before := each.then.of_class(check.main)) and (after := each.now.of_class(check.main))
    ]
    of_class = [each for each in whole_model if each.is_class and each.name == check.main]
    rulings: list[Ruling] = [*of_class, check]
    if not references:
        reason = "There is no earlier accuracy to hold its class to."
        advice = "Scan the model that was judged, and label it again."
        rulings.append(Ruling(result=INCONCLUSIVE, reason=reason, advice=advice))
    worst, (then, now) = max(rulings, key=_severity), recalls[0] if recalls else (None, None)
    ruling = worst.model_dump(include=set(Ruling.model_fields))
    return check.model_copy(update=ruling | {"recall": now, "recall_when_judged": then})


def _severity(ruling: Ruling) -> int:
    return SEVERITY.index(ruling.result)


def _reason(whole_model: list[ModelCheck], patterns: list[PatternCheck]) -> str:
    result = worst_result([*whole_model, *patterns])
    if result == PASS:
        held = "all that is labelled spurious costs less than the limit" if patterns else "nothing is labelled spurious"
        return f"No class has lost ground, {held}, and no major finding waits for a verdict."
    reasons = [check.reason for check in whole_model if check.result == result]
    reasons += [
        f"({check.main}, {check.spurious}): {check.reason}"
        for check in patterns
        if check.result == result and check.reason not in reasons
    ]
    return reasons[0] + (f" And {len(reasons) - 1} more." if len(reasons) > 1 else "")
