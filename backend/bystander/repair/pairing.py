"""Making the pairs of pictures that pairing is fitted on, by the probes that showed the pattern."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logsumexp, softmax

from bystander.edits.edit import Edit, Picture
from bystander.edits.fills import GREY_FILL, INPAINTED
from bystander.loading.model import LoadedModel
from bystander.patterns.probes import PROBES
from bystander.patterns.results import Outcome
from bystander.patterns.rounds import run_whole
from bystander.release.measuring import Meter
from bystander.release.targets import Target
from bystander.repair.problem import Pairs

# A head that is trained on one fill may learn only that fill.
TRAINING_FILLS = (GREY_FILL, INPAINTED)
PHOTOS_PER_PROBE = 300


@dataclass(frozen=True)
class PicturePair:
    source: int
    # With Spurious, and without; or for a control, the photo and its edit.
    first: Picture
    second: Picture
    is_shift: bool = True


def picture_pairs(meter: Meter, target: Target, train: np.ndarray) -> list[PicturePair]:
    if target.cause_kind is None:
        return []
    selection = replace(meter.selection, allowed=train, lending=train)
    tests = [test for group in meter.tests_of(target) for test in group if selection.knows(test)]
    all_trials = [
        replace(selection, fill=fill).trials(test)
        for test in tests
        for fill in (TRAINING_FILLS if PROBES[test.probe].uses_fill else TRAINING_FILLS[:1])
    ]
    tallies = run_whole(meter.model, meter.logits, all_trials, train, PHOTOS_PER_PROBE)
    return [pair for tally in tallies for outcome in tally.outcomes for pair in _pairs_of(outcome)]


def _pairs_of(outcome: Outcome) -> list[PicturePair]:
    probe, edit, controlled = outcome.plan.trial.probe, outcome.plan.edit, outcome.plan.controlled
    if not isinstance(edit, Edit):
        return []
    if probe.uses_fill or controlled is None:
        plain, edited = Picture(outcome.photo), Picture(outcome.photo, edit)
    else:
        plain, edited = Picture(outcome.photo, controlled.control), Picture(outcome.photo, controlled.test)
    pairs = [
        PicturePair(outcome.index, edited, plain) if probe.adds_spurious else PicturePair(outcome.index, plain, edited)
    ]
    if probe.uses_fill and controlled:
        # Or the head would come to take the fill for Spurious, wherever it stands.
        unedited = Picture(controlled.other_photo or outcome.photo)
        pairs.append(PicturePair(outcome.index, unedited, Picture(outcome.photo, controlled.control), False))
    return pairs


def as_arrays(model: LoadedModel, target: Target, pairs: list[PicturePair], rows: list[int]) -> Pairs | None:
    """`rows` are the outputs that are refitted."""
    if not pairs:
        return None
    first, second = (model.features.of([getattr(pair, side) for pair in pairs]) for side in ("first", "second"))
    loadings, constants = np.ones((len(pairs), 1), np.float32), np.zeros(len(pairs), np.float32)
    if model.task == "multiclass":
        loadings, constants = _first_order(model, target, (model.logits(first), model.logits(second)), rows)
    sources, is_shift = np.array([pair.source for pair in pairs]), np.array([pair.is_shift for pair in pairs])
    return Pairs(sources, first - second, loadings, constants, is_shift)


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
