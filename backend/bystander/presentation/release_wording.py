"""A judgement, and what a repair cost and changed, in plain words."""

from dataclasses import dataclass

import pandas as pd

from bystander.data.names import listing
from bystander.data.synsets import words_for
from bystander.models.card import Card
from bystander.models.results import Cost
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
from bystander.release.results import INCONCLUSIVE, PASS, SEVERITY, Judgement, PatternCheck, Ruling
from bystander.repair.results import MixCost, RepairedPattern, RepairSummary
from bystander.statistics import difference


@dataclass(frozen=True)
class Line:
    result: str
    name: str
    reason: str
    # What to try next.
    advice: str

    @property
    def text(self) -> str:
        return f"{self.reason} {self.advice}".strip()


def judgement_lines(judgement: Judgement) -> list[Line]:
    """The whole model first."""
    lines = [_line(check, words_for(check.name)) for check in judgement.whole_model]
    return lines + [_line(check, pair_name(check.main, check.spurious)) for check in judgement.patterns]


def _line(ruling: Ruling, name: str) -> Line:
    reason = ruling.reason
    if ruling.result == INCONCLUSIVE and ruling.photos_needed:
        reason += f" About {counted(ruling.photos_needed, 'such photo')} in all would settle it."
    return Line(ruling.result, name, in_words(reason), ruling.advice or "")


def merged_lines(judgement: Judgement) -> list[Line]:
    """For people: each reason once, under all the names that have it, and each next step once."""
    by_reason: dict[tuple[str, str], list[Line]] = {}
    for line in judgement_lines(judgement):
        by_reason.setdefault((line.result, line.reason), []).append(line)
    merged, given = [], set()
    for first, *others in sorted(by_reason.values(), key=lambda lines: -SEVERITY.index(lines[0].result)):
        names = listing(dict.fromkeys(line.name for line in (first, *others)))
        merged.append(Line(first.result, names, first.reason, "" if first.advice in given else first.advice))
        given.add(first.advice)
    return merged


def headline_reason(judgement: Judgement) -> str:
    """Beside the lines. The reason for any word but a pass is one of those."""
    return in_words(judgement.reason) if judgement.result == PASS or not judgement_lines(judgement) else ""


def leaning_sentence(judgement: Judgement, quote: Quote = str) -> str:
    """Whether the checked model leans less than the audited one on the costliest labelled cause, and by how much."""
    compared = [(each.audited_cost, each.cost, each) for each in judgement.patterns if each.audited_cost and each.cost]
    if not compared:
        return ""
    then, now, check = max(compared, key=lambda each: each[0].gap.value)
    change = difference(then.gap, now.gap)
    way = "leans less" if change.low > 0 else "leans more" if change.high < 0 else "is not shown to lean less"
    return (
        f"It {way} on {quote(words_for(check.spurious))} than the audited model: it is right on about "
        f"{percent(now.unusual.value)} of unusual photos against {percent(then.unusual.value)}, and on "
        f"{percent(now.usual.value)} of usual ones against {percent(then.usual.value)}{_basis(then, now)}."
    )


def _basis(*costs: Cost) -> str:
    return "" if all(each.from_real_photos for each in costs) else ", going by edited photos"


def history_table(checks: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Weights": checks["name"],
            "Hash": checks["hash"].fillna("").str[:8],
            "Checked (UTC)": checks["time"].str[:16].str.replace("T", " "),
            "Result": checks["result"] + checks["out_of_date"].map({True: ", out of date", False: ""}),
            "As they come": checks["accuracy"].map(percent),
            "Unusual photos": checks["accuracy_unusual"].map(percent),
        }
    )


def photos_sentence(judgement: Judgement) -> str:
    if judgement.photos is None:
        return ""
    if judgement.on_unseen:
        return f"Held on {counted(judgement.photos, 'unseen photo')}."
    if judgement.photos:
        photos = counted(judgement.photos, "photo")
        return f"Held on {photos} of val or test, which the model may have seen: set `trained_on`."
    return "No photo is unseen, so a labelled pattern can fail and cannot pass."


def cost_sentence(cost: MixCost | None, budget: float | None) -> str:
    if cost is None:
        return ""
    low, high = (points(-edge, "+") for edge in reversed(cost.interval))
    change = f"from {points(cost.before)} to {points(cost.after)} ({low} to {high})"
    allowed = "" if budget is None else f" The budget is {100 * budget:g} points."
    return f"On photos mixed as in training, {cost.measure} goes {change}.{allowed}"


def repair_headline(pattern: RepairedPattern, quote: Quote = str) -> str:
    """What the repair gained, and what it cost on the user's own mix of photos. Empty up to format 2."""
    before, after, mix = pattern.cost_before, pattern.cost_after, pattern.training_mix
    if before is None or after is None:
        return ""
    basis = _basis(before, after)
    sentence = f"Unusual photos {percent(before.unusual.value)} to {percent(after.unusual.value)}{basis}."
    if mix is None:
        return sentence
    if mix.measure != "accuracy":
        return f"{sentence} {mix.measure} on your own photos {percent(mix.before)} to {percent(mix.after)}."
    sentence += f" Your own photos {percent(mix.before)} to {percent(mix.after)}"
    share = before.unusual_photos / max(before.unusual_photos + before.usual_photos, 1) * before.from_real_photos
    worth = round(100 * min((0.5 - share) * (before.gap.value - after.gap.value), mix.lost))
    if worth <= 0:
        return f"{sentence}."
    part = "all" if worth >= round(100 * mix.lost) else f"about {counted(worth, 'point')}"
    return f"{sentence}, and {part} of that fall is what the shortcut, {quote(words_for(pattern.spurious))}, was worth."


@dataclass(frozen=True)
class Change:
    """What a repair did to a pattern, as one figure before and after."""

    measure: str
    before: float
    after: float
    sentence: str


def change_of(check: PatternCheck | None, quote: Quote = str) -> Change | None:
    """For a repair of format 2, which has no costs. By the probe that showed the most of the audited model."""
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


def change_sentence(repair: RepairSummary, pattern: RepairedPattern, quote: Quote = str) -> str:
    change = change_of(repair.check_of(pattern), quote)
    return repair_headline(pattern, quote) or (change.sentence if change else "")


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
