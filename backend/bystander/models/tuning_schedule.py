"""How long to fine-tune, and at what rate."""

import math

import numpy as np
import torch

from bystander.config import Task
from bystander.errors import BystanderError
from bystander.eta import in_portions, long_step
from bystander.models.classifier import Classifier
from bystander.models.fine_tuning import BATCH_SIZE, FineTuner, TrainingSet
from bystander.models.linear import decision_error
from bystander.progress import Progress

HELD_BACK_EVERY = 10
LEARNING_RATE = 1e-4
MAX_EPOCHS = 50
PATIENCE = 3
MIN_PROGRESS = 0.001
BRIEF_EPOCHS, BRIEF_STEPS = 2, 40


def brief_epochs(examples: int) -> int:
    return max(BRIEF_EPOCHS, math.ceil(BRIEF_STEPS / math.ceil(examples / BATCH_SIZE)))


def tune_briefly(tuner: FineTuner, examples: TrainingSet, progress: Progress) -> Classifier:
    """For a model that is near its goal. The length is fixed, so that it can be told beforehand."""
    optimiser, epochs = torch.optim.Adam(tuner.module.parameters(), LEARNING_RATE), brief_epochs(len(examples.targets))
    for epoch in in_portions(range(epochs)):
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * (1 - epoch / epochs)
        with long_step():
            tuner.train_epoch(examples, optimiser, f"Training, epoch {epoch + 1} of {epochs}", progress)
    return tuner.snapshot()


def tune_until_plateau(
    tuner: FineTuner,
    task: Task,
    examples: TrainingSet,
    groups: np.ndarray,
    progress: Progress,
) -> Classifier:
    """SPIRE's recipe: one cut of the rate when the loss stalls, and the best epoch on a tenth of the groups."""
    training, checks = _parted(examples, groups)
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


def _parted(examples: TrainingSet, groups: np.ndarray) -> tuple[TrainingSet, TrainingSet]:
    units = np.random.default_rng(0).permutation(np.unique(groups))
    if len(units) < HELD_BACK_EVERY:
        raise BystanderError(
            f"Training more than the head needs {HELD_BACK_EVERY} photos or more. Train the head alone."
        )
    held = np.isin(groups, units[::HELD_BACK_EVERY])
    return examples.part(~held), examples.part(held)


def _error(tuner: FineTuner, task: Task, checks: TrainingSet, stage: str, progress: Progress) -> float:
    known = ~np.isnan(checks.targets).all(axis=0)
    return decision_error(tuner.logits(checks, stage, progress)[:, known], checks.targets[:, known].round(), task)
