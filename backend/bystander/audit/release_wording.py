"""A judgement, and what a repair cost and changed, in plain words."""

from dataclasses import dataclass

import pandas as pd

from bystander.audit.wording import Quote, counted, percent, points
from bystander.models.card import Card
from bystander.release.results import INCONCLUSIVE, Finding, Judgement, PatternCheck
from bystander.repair.results import MixCost

GATE_SHIFT = "The gate takes the separation from its own unseen photos, so its shift may differ from the scan's."


@dataclass(frozen=True)
class Line:
    result: str
    name: str
    # The reason, and what to try next.
    text: str


def judgement_lines(judgement: Judgement) -> list[Line]:
    """The whole model first."""
    lines = [Line(check.result, check.name, _text(check)) for check in judgement.whole_model]
    return lines + [
        Line(check.result, f"{check.main} with {check.spurious}", _text(check)) for check in judgement.patterns
    ]


def _text(finding: Finding) -> str:
    parts = [finding.reason, finding.advice]
    if finding.result == INCONCLUSIVE and finding.photos_needed:
        parts.append(f"About {counted(finding.photos_needed, 'such photo')} in all would settle it.")
    return " ".join(filter(None, parts))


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


def change_sentence(check: PatternCheck | None, quote: Quote = str) -> str:
    """By the edit that showed the most of the audited model; of two fills, the one that no repair trains on."""
    if check is None or not check.audited:
        return ""
    probe = max(check.audited, key=lambda each: abs(each.shift.value)).probe
    before, after = ([each for each in side if each.probe == probe][-1:] for side in (check.audited, check.measured))
    if not after:
        return ""
    edit, main = before[0].edit_name(quote(check.spurious)), quote(check.main)
    old, new = before[0], after[0]
    flips = f"{percent(old.flip_rate)} of unseen photos; now in {percent(new.flip_rate)}"
    shifts = f"from {percent(old.shift.value)} to {percent(new.shift.value)}"
    return f"With {edit}, the answer for {main} changed in {flips}. The shift goes {shifts}."


def reliance_table(check: PatternCheck, quote: Quote = str) -> pd.DataFrame:
    """The audited model, and then the other."""
    audited = {(each.probe, each.fill): each for each in check.audited}
    rows = []
    for after in check.measured:
        sides = [side for side in (audited.get((after.probe, after.fill)), after) if side]
        figures = [(side.shift.value, side.lost, side.flip_rate, side.control_rate) for side in sides]
        changes = (" → ".join(map(percent, values)) for values in zip(*figures, strict=True))
        rows.append((after.edit_name(quote(check.spurious)), after.probe, f"{after.images:,}", *changes))
    columns = ["Edit", "Probe", "Photos", "Shift", "Detections lost", "Flips", "Control's flips"]
    return pd.DataFrame(rows, columns=columns)


def card_sentence(card: Card) -> str:
    geometry = card.input
    crop = f" to {geometry.crop_fraction:g}" if geometry.crop_fraction < 1 else ""
    return (
        f"Load it as {card.source} with {counted(len(card.classes), 'output')}. "
        f"Its input is {geometry.width} by {geometry.height} pixels (resize: {geometry.resize}{crop}). "
        f"It was fitted on {' and '.join(card.fitted_on) or 'nothing'}."
    )
