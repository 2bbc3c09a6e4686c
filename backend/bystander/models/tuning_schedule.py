"""SPIRE's recipe for fine-tuning: Adam, one cut of the rate when the loss stalls, and the best epoch when held out."""

from dataclasses import replace

import numpy as np
import torch

from bystander.config import Task
from bystander.errors import BystanderError
from bystander.models.classifier import Classifier
from bystander.models.fine_tuning import FineTuner, TrainingSet
from bystander.models.linear import decision_error
from bystander.progress import Progress

HELD_BACK_EVERY = 10
LEARNING_RATE = 1e-4
MAX_EPOCHS = 50
PATIENCE = 3
MIN_PROGRESS = 0.001


def tune_until_plateau(
    tuner: FineTuner,
    task: Task,
    examples: TrainingSet,
    groups: np.ndarray,
    progress: Progress,
    twin_groups: np.ndarray | None = None,
) -> Classifier:
    """A tenth of the examples' groups, edits and all, decide when to stop."""
    training, checks = _parted(examples, groups, twin_groups)
    optimiser = torch.optim.Adam(tuner.module.parameters(), LEARNING_RATE)
    best, least_error, least_loss = None, np.inf, np.inf
    stalled = unimproved = cuts = 0
    for epoch in range(1, MAX_EPOCHS + 1):
        loss = tuner.train_epoch(training, optimiser, f"Training, epoch {epoch}", progress)
        error = _error(tuner, task, checks, f"Checking epoch {epoch}", progress)
        unimproved = 0 if error < least_error - MIN_PROGRESS else unimproved + 1
        stalled = 0 if loss < least_loss - MIN_PROGRESS else stalled + 1
        if best is None or error < least_error:
            best = tuner.snapshot()
        least_error, least_loss = min(error, least_error), min(loss, least_loss)
        if stalled == PATIENCE:
            cuts, stalled = cuts + 1, 0
            optimiser.param_groups[0]["lr"] /= 10
        if unimproved == PATIENCE or cuts == 2:
            break
    assert best
    return best


def _parted(
    examples: TrainingSet, groups: np.ndarray, twin_groups: np.ndarray | None
) -> tuple[TrainingSet, TrainingSet]:
    units = np.random.default_rng(0).permutation(np.unique(groups))
    if len(units) < HELD_BACK_EVERY:
        raise BystanderError(
            f"Training more than the head needs {HELD_BACK_EVERY} photos or more. Train the head alone."
        )
    held, held_twins = (np.isin([] if own is None else own, units[::HELD_BACK_EVERY]) for own in (groups, twin_groups))
    checks = examples.part(held, held_twins)
    if checks.twins:
        checks = replace(checks, twins=replace(checks.twins, strengths=checks.twins.strengths / held_twins.mean()))
    return examples.part(~held, ~held_twins), checks


def _error(tuner: FineTuner, task: Task, checks: TrainingSet, stage: str, progress: Progress) -> float:
    if checks.twins or task == "multiclass":
        return tuner.mean_loss(checks, stage, progress)
    known = ~np.isnan(checks.targets).all(axis=0)
    return decision_error(tuner.logits(checks, stage, progress)[:, known], checks.targets[:, known].round(), task)
