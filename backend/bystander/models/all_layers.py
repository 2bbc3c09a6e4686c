"""Training all of a model's layers on an audit's photos."""

import numpy as np
import torch

from bystander.config import Task
from bystander.errors import BystanderError
from bystander.models.classifier import Classifier
from bystander.models.fine_tuning import FineTuner, TrainingSet, tune_until_plateau
from bystander.models.linear import decision_error
from bystander.progress import Progress

HELD_BACK_EVERY = 10


def tune_all_layers(
    start: Classifier, task: Task, examples: TrainingSet, groups: np.ndarray, device: torch.device, progress: Progress
) -> Classifier:
    """A tenth of the examples' groups, edits and all, decide when to stop."""
    units = np.random.default_rng(0).permutation(np.unique(groups))
    if len(units) < HELD_BACK_EVERY:
        raise BystanderError(f"Training all layers needs {HELD_BACK_EVERY} photos or more. Train the head alone.")
    held = np.isin(groups, units[::HELD_BACK_EVERY])
    checks = examples.part(held)
    known = ~np.isnan(checks.targets).all(axis=0)

    def error(logits: np.ndarray) -> float:
        found = decision_error(logits[:, known], checks.targets[:, known], task)
        return found / len(logits) if task == "multiclass" else found

    tuner = FineTuner(start, task, device)
    return tune_until_plateau(tuner, examples.part(~held), checks, error, progress)
