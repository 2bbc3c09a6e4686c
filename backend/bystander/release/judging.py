"""The one judgement, which `check`, `compare`, a repair's conclusion, the pages and the report all show."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from bystander.config import CheckConfig, ScanConfig
from bystander.data.exposure import find_exposure
from bystander.eta import in_portions, portion
from bystander.loading.accuracy import measure_accuracy
from bystander.loading.model import LoadedModel
from bystander.models.answers import Answers
from bystander.models.chance import is_at_chance
from bystander.models.results import Accuracy
from bystander.release.edited_patterns import check_edited_pattern
from bystander.release.grouped_patterns import check_grouped_pattern
from bystander.release.measuring import Meter
from bystander.release.new_patterns import check_new_patterns
from bystander.release.results import (
    FAIL,
    INCONCLUSIVE,
    PASS,
    SEVERITY,
    Finding,
    Judgement,
    ModelCheck,
    PatternCheck,
    worst_result,
)
from bystander.release.targets import Target
from bystander.release.whole_model import check_whole_model, constant_answer
from bystander.verdicts import SPURIOUS, Baseline, PairDetails, Verdict


@dataclass(frozen=True)
class Standards:
    """What a team has said, which a model is held to."""

    limits: CheckConfig
    scan: ScanConfig
    targets: Sequence[Target]
    # Labelled spurious, and not to be found in this model and data.
    missing: Sequence[Verdict]
    # The pairs that have a verdict, either way.
    judged: Collection[tuple[str, ...]]
    # The figures of the models that the verdicts were given on.
    baselines: Sequence[Baseline]


def gate_photos(model: LoadedModel, audited: LoadedModel | None) -> np.ndarray:
    return model.held_out.scoring & (audited or model).held_out.scoring


def judge(model: LoadedModel, audited: LoadedModel | None, standards: Standards) -> Judgement:
    """`audited` is None where `model` is the audited one."""
    limits, meter, audited_meter = standards.limits, Meter(model), Meter(audited) if audited else None
    photos = gate_photos(model, audited)
    answers = model.outputs.answers(meter.logits)
    references = _references(model, audited, answers, photos, standards)
    whole_model = _whole_model(model, answers, photos, references, standards)
    patterns = []
    with portion(0.2):
        for target in in_portions(standards.targets):
            if target.cause_kind:
                check = check_edited_pattern(target, meter, audited_meter, photos, limits.limit)
            else:
                check = check_grouped_pattern(target, model, answers.detected, photos, limits)
            patterns.append(_with_its_class(check, whole_model, references))
    for verdict in standards.missing:
        (main, spurious), reason = verdict.main_and_spurious, "The model and this data have no such pair."
        advice = "Check the data and its masks, or withdraw the verdict."
        patterns.append(
            PatternCheck(
                main=main, spurious=spurious, verdict=SPURIOUS, result=INCONCLUSIVE, reason=reason, advice=advice
            )
        )
    patterns += check_new_patterns(model, standards.scan, standards.judged, limits.limit)
    return Judgement(
        **limits.model_dump(),
        result=worst_result([*whole_model, *patterns]),
        reason=_reason(whole_model, patterns),
        whole_model=whole_model,
        patterns=patterns,
        photos=int(photos.sum()),
        on_unseen=bool(model.trained_on is not None and photos.any()),
    )


def _references(
    model: LoadedModel, audited: LoadedModel | None, answers: Answers, photos: np.ndarray, standards: Standards
) -> list[tuple[Accuracy, Accuracy]]:
    """Each is the figures to hold the model to, and its own on the same photos."""
    references = []
    if audited:
        references.append(
            (
                measure_accuracy(audited, audited.answers(), scoring=photos),
                measure_accuracy(model, answers, scoring=photos),
            )
        )
    # Figures that travelled are from all the scoring photos, those that a repair was chosen on included.
    now = measure_accuracy(model, answers, scoring=find_exposure(model.data.photos, model.trained_on).scoring)
    references += [
        (each.accuracy, now) for each in standards.baselines if not audited or each.model != audited.classifier.digest
    ]
    for target in standards.targets:
        saved, rates = target.saved, now.of_class(target.main)
        # A verdict of format 1 has Main's rates alone.
        if isinstance(saved, PairDetails) and saved.model is None and saved.recall is not None and rates:
            then = rates.model_copy(update={"recall": saved.recall, "false_alarm_rate": saved.false_alarm_rate})
            references.append((now.model_copy(update={"classes": [then], "mean_ap": None}), now))
    return references


def _whole_model(
    model: LoadedModel,
    answers: Answers,
    photos: np.ndarray,
    references: list[tuple[Accuracy, Accuracy]],
    standards: Standards,
) -> list[ModelCheck]:
    """The worst word on each class, and on the headline measure."""
    # A class that the data no longer has cannot be held.
    predicted = {*model.outputs.classes} | (
        {each.name for then, _ in references for each in then.classes} - {*model.data.dataset.classes}
    )
    checks = [check for then, now in references for check in check_whole_model(then, now, predicted, standards.limits)]
    accuracy = measure_accuracy(model, answers, scoring=photos)
    labelled = (accuracy.of_class(target.main) for target in standards.targets)
    checks += [check for rates in labelled if rates and (check := constant_answer(rates))]
    if is_at_chance(model.labels, answers, model.known_labels):
        checks.append(
            ModelCheck(
                name="Chance",
                result=FAIL,
                reason="The model does no better than chance.",
                advice="Check the weights and `classes`.",
            )
        )
    worst: dict[tuple[str, bool], ModelCheck] = {}
    for check in sorted(checks, key=_severity, reverse=True):
        worst.setdefault((check.name, check.is_class), check)
    return sorted(worst.values(), key=lambda check: check.is_class)


def _with_its_class(
    check: PatternCheck, whole_model: list[ModelCheck], references: list[tuple[Accuracy, Accuracy]]
) -> PatternCheck:
    """A pattern is not gone where its class went with it."""
    recalls = [
        (before.recall, after.recall)
        for then, now in references
        if (before := then.of_class(check.main)) and (after := now.of_class(check.main))
    ]
    findings: list[Finding] = [each for each in whole_model if each.is_class and each.name == check.main]
    findings.append(check)
    if not references:
        reason, advice = (
            "There is no earlier accuracy to hold its class to.",
            "Scan the model that was judged, and label it again.",
        )
        findings.append(Finding(result=INCONCLUSIVE, reason=reason, advice=advice))
    worst, (then, now) = max(findings, key=_severity), recalls[0] if recalls else (None, None)
    return check.model_copy(
        update=worst.model_dump(include=set(Finding.model_fields)) | {"recall": now, "recall_when_judged": then}
    )


def _severity(finding: Finding) -> int:
    return SEVERITY.index(finding.result)


def _reason(whole_model: list[ModelCheck], patterns: list[PatternCheck]) -> str:
    result = worst_result([*whole_model, *patterns])
    if result == PASS:
        held = (
            "every pattern that is labelled spurious is under the limit" if patterns else "nothing is labelled spurious"
        )
        return f"No class has lost ground, {held}, and no new pattern was found over the limit."
    reasons = [check.reason for check in whole_model if check.result == result]
    reasons += [
        f"({check.main}, {check.spurious}): {check.reason}"
        for check in patterns
        if check.result == result and check.reason not in reasons
    ]
    return reasons[0] + (f" And {len(reasons) - 1} more." if len(reasons) > 1 else "")
