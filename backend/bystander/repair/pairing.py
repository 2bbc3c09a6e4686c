"""Making the pairs of pictures that pairing is fitted on, by the probes that showed the pattern."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logsumexp, softmax

from bystander.causes.cause import OBJECT_KIND
from bystander.data.masks import bounds_xyxy
from bystander.edits.edit import Edit, Hide, Paste, Picture
from bystander.edits.fills import GREY_FILL, INPAINTED
from bystander.edits.hiding import moved_into
from bystander.edits.layout import Layout
from bystander.files import seed_of
from bystander.findings.measurement import Meter
from bystander.findings.targets import Target
from bystander.inference.features import Features
from bystander.loading.model import LoadedModel
from bystander.patterns.probes import PROBES
from bystander.patterns.results import Outcome
from bystander.patterns.rounds import run_whole
from bystander.release.labelled_causes import MIN_STRENGTH
from bystander.repair.augmenting import Augmenter, sources_of
from bystander.repair.plans import Counts, Move
from bystander.repair.problem import Pairs

# A head that is trained on one fill may learn only that fill.
TRAINING_FILLS = (GREY_FILL, INPAINTED)
PHOTOS_PER_PROBE = 300
SCARCE = 100
ADDING_SPURIOUS = (Move("just_main", "both"), Move("neither", "just_spurious"))


@dataclass(frozen=True)
class PicturePair:
    source: int
    # Or for a paste of our own, the split that it leads to.
    probe: str
    # With Spurious, and without; or for a control, the photo and its edit.
    first: Picture
    second: Picture
    is_shift: bool = True


def picture_pairs(meter: Meter, target: Target, train: np.ndarray, checked_only: bool = False) -> list[PicturePair]:
    """With `checked_only`, an edit that gave little of the real photos' drop in score is left out."""
    if target.cause_kind is None:
        return []
    selection = replace(meter.selection, allowed=train, lending=train)
    tests = [test for group in meter.tests_of(target) for test in group if selection.knows(test)]
    if checked_only and (cost := target.cost_when_judged):
        tests = [test for test in tests if cost.edit_strengths.get(test.probe, 1) >= MIN_STRENGTH]
    all_trials = [
        replace(selection, fill=fill).trials(test)
        for test in tests
        for fill in (TRAINING_FILLS if PROBES[test.probe].uses_fill else TRAINING_FILLS[:1])
    ]
    tallies = run_whole(meter.model, meter.logits, all_trials, meter.separations, PHOTOS_PER_PROBE)
    pairs = [pair for tally in tallies for outcome in tally.outcomes for pair in _pairs_of(outcome)]
    return pairs + _pasted_pairs(meter.model, target, train)


def _pasted_pairs(model: LoadedModel, target: Target, train: np.ndarray) -> list[PicturePair]:
    """A shortcut is learnt where Spurious is scarce on one side of the class, which leaves few photos to hide it in."""
    counts, pairs = Counts.of(target.has_main[train], target.present[train])._asdict(), []
    augmenter = Augmenter.of(model, target, train, GREY_FILL)
    for move in ADDING_SPURIOUS:
        if target.cause_kind == OBJECT_KIND and counts[move.target] < min(SCARCE, counts[move.source] / 2):
            made = augmenter.pictures(move, sources_of(target, move, train), PHOTOS_PER_PROBE)
            for at, pasted in made.items():
                plain = Picture(pasted.photo)
                pairs.append(PicturePair(at, move.target, pasted, plain))
                if isinstance(pasted.edit, Paste):
                    control = _box_elsewhere(model.data.photo_set.layout(at), target.main, pasted.edit)
                    pairs.append(PicturePair(at, move.target, plain, Picture(pasted.photo, control), False))
    return pairs


def _box_elsewhere(layout: Layout, main: str, paste: Paste) -> Hide:
    x0, y0, x1, y1 = bounds_xyxy(paste.pixels)
    box, rng = np.zeros_like(layout.content), np.random.default_rng(seed_of("pairing", layout.digest))
    box[y0:y1, x0:x1] = True
    return Hide.of(moved_into(box & layout.content, layout.content & ~layout.extent(main).boxes, layout.content, rng))


def _pairs_of(outcome: Outcome) -> list[PicturePair]:
    probe, edit, controlled = outcome.plan.trial.probe, outcome.plan.edit, outcome.plan.controlled
    if not isinstance(edit, Edit):
        return []
    if probe.uses_fill or controlled is None:
        plain, edited = Picture(outcome.photo), Picture(outcome.photo, edit)
    else:
        plain, edited = Picture(outcome.photo, controlled.control), Picture(outcome.photo, controlled.test)
    first, second = (edited, plain) if probe.adds_spurious else (plain, edited)
    pairs = [PicturePair(outcome.index, probe.name, first, second)]
    if probe.uses_fill and controlled:
        # Or the head would come to take the fill for Spurious, wherever it stands.
        unedited = Picture(controlled.other_photo or outcome.photo)
        pairs.append(
            PicturePair(outcome.index, probe.name, unedited, Picture(outcome.photo, controlled.control), False)
        )
    return pairs


def as_arrays(
    model: LoadedModel, features: Features, target: Target, pairs: list[PicturePair], rows: list[int]
) -> Pairs | None:
    """`rows` are the outputs that are refitted, on `features`. `model` is the user's."""
    if not pairs:
        return None
    sides = [pair.first for pair in pairs], [pair.second for pair in pairs]
    first, second = (features.of(side, "Editing photos", model.progress) for side in sides)
    loadings, constants = np.ones((len(pairs), 1), np.float32), np.zeros(len(pairs), np.float32)
    if model.task == "multiclass":
        before, after = (model.logits(model.features.of(side)) for side in sides)
        loadings, constants = _first_order(model, target, (before, after), rows)
    sources, is_shift = np.array([pair.source for pair in pairs]), np.array([pair.is_shift for pair in pairs])
    return Pairs(sources, first - second, loadings, constants, is_shift, np.array([pair.probe for pair in pairs]))


def _first_order(
    model: LoadedModel, target: Target, logits: tuple[np.ndarray, np.ndarray], rows: list[int]
) -> tuple[np.ndarray, np.ndarray]:
    """Main's log-odds is its logit less its rivals', each by its share among them."""
    columns = model.outputs.columns
    main, outputs = columns[target.main][0], np.arange(model.outputs.output_count)
    is_rival = ~np.isin(outputs, [main, *columns.get(target.spurious, [])])
    shares = np.mean([softmax(np.where(is_rival, side, -np.inf), axis=1) for side in logits], axis=0)
    loadings, is_fixed = (np.array(rows) == main) - shares[:, rows], is_rival & ~np.isin(outputs, rows)
    if not is_fixed.any():
        return loadings.astype(np.float32), np.zeros(len(shares), np.float32)
    change = logsumexp(logits[0][:, is_fixed], axis=1) - logsumexp(logits[1][:, is_fixed], axis=1)
    return loadings.astype(np.float32), (-shares[:, is_fixed].sum(axis=1) * change).astype(np.float32)
