"""A judgement, and what a repair cost and changed, in plain words."""

from dataclasses import dataclass

import pandas as pd

from bystander.data.synsets import words_for
from bystander.models.card import Card
from bystander.patterns.probes import words_of
from bystander.presentation.wording import (
    CLEAR_EXCESS,
    Quote,
    counted,
    in_words,
    of_the_gap,
    pair_name,
    percent,
    points,
    probe_name,
)
from bystander.release.results import INCONCLUSIVE, Finding, Judgement, PatternCheck
from bystander.repair.results import MixCost, RepairedPattern

GATE_SHIFT = "The gate takes the separation from its own unseen photos, so its shift may differ from the scan's."


@dataclass(frozen=True)
class Line:
    result: str
    name: str
    # The reason, and what to try next.
    text: str


def judgement_lines(judgement: Judgement) -> list[Line]:
    """The whole model first."""
    lines = [Line(check.result, words_for(check.name), _text(check)) for check in judgement.whole_model]
    return lines + [
        Line(check.result, pair_name(check.main, check.spurious), _text(check)) for check in judgement.patterns
    ]


def _text(finding: Finding) -> str:
    parts = [finding.reason, finding.advice]
    if finding.result == INCONCLUSIVE and finding.photos_needed:
        parts.append(f"About {counted(finding.photos_needed, 'such photo')} in all would settle it.")
    return in_words(" ".join(filter(None, parts)))


def photos_sentence(judgement: Judgement) -> str:
    if judgement.photos is None:
        return ""
    if judgement.on_unseen:
        return f"Held on {counted(judgement.photos, 'unseen photo')}."
    if judgement.photos:
        photos = counted(judgement.photos, "photo")
        return f"Held on {photos} of val or test, which the model may have seen: set `trained_on`."
    return "No photo is unseen, so a labelled pattern can fail and cannot pass."


def cost_sentence(cost: MixCost | None, budget: float) -> str:
    if cost is None:
        return ""
    low, high = (points(-edge, "+") for edge in reversed(cost.interval))
    change = f"from {points(cost.before)} to {points(cost.after)} ({low} to {high})"
    return f"On the training mix, {cost.measure} goes {change}. The budget is {100 * budget:g} in 100."


@dataclass(frozen=True)
class Change:
    """What a repair did to a pattern, as one figure before and after."""

    measure: str
    before: float
    after: float
    sentence: str


def change_of(check: PatternCheck | None, quote: Quote = str) -> Change | None:
    """By the probe that showed the most of the audited model. For each model the worse fill counts."""
    if check is None or not check.audited:
        return None
    probe = max(check.audited, key=lambda each: abs(each.shift.value)).probe
    sides = [[each for each in side if each.probe == probe] for side in (check.audited, check.measured)]
    if not sides[1]:
        return None
    action = words_of(probe).action.format(spurious=quote(words_for(check.spurious)))
    main = quote(words_for(check.main))
    if max(each.excess.value for each in sides[0]) >= CLEAR_EXCESS:
        before, after = (max(each.flip_rate for each in side) for side in sides)
        sentence = f"{action} changed the answer for {main} in {percent(before)} of photos; now in {percent(after)}."
        return Change("Answers changed", before, after, sentence)
    before, after = (max(abs(each.shift.value) for each in side) for side in sides)
    sentence = f"{action} moved the score for {main} by {of_the_gap(before)}; now by {percent(after)}."
    return Change("Shift", before, after, sentence)


def change_sentence(check: PatternCheck | None, quote: Quote = str) -> str:
    return change.sentence if (change := change_of(check, quote)) else ""


def conclusion_sentence(pattern: RepairedPattern) -> str:
    return in_words(f"({pattern.main}, {pattern.spurious}): {pattern.conclusion}. {pattern.reason}")


def reliance_table(check: PatternCheck, quote: Quote = str) -> pd.DataFrame:
    """The audited model, and then the other."""
    audited = {(each.probe, each.fill): each for each in check.audited}
    rows = []
    for after in check.measured:
        sides = [side for side in (audited.get((after.probe, after.fill)), after) if side]
        figures = [(side.shift.value, side.lost, side.flip_rate, side.control_rate) for side in sides]
        changes = (
            "" if pd.isna(values).all() else " → ".join(map(percent, values))
            for values in map(list, zip(*figures, strict=True))
        )
        rows.append(
            (after.edit_name(quote(words_for(check.spurious))), probe_name(after.probe), f"{after.images:,}", *changes)
        )
    columns = ["Edit", "Test", "Photos", "Shift", "Detections lost", "Flips", "Control's flips"]
    table = pd.DataFrame(rows, columns=columns)
    return table.loc[:, table.ne("").any() | table.empty]


def card_sentence(card: Card) -> str:
    geometry = card.input
    crop = f" to {geometry.crop_fraction:g}" if geometry.crop_fraction < 1 else ""
    return (
        f"Load it as {card.source} with {counted(len(card.classes), 'output')}. "
        f"Its input is {geometry.width} by {geometry.height} pixels (resize: {geometry.resize}{crop}). "
        f"It was fitted on {' and '.join(card.fitted_on) or 'nothing'}."
    )
