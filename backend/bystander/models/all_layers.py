"""Training all of a model's layers on an audit's photos."""

import numpy as np

from bystander.errors import BystanderError
from bystander.loading.model import Bench
from bystander.models.classifier import Classifier
from bystander.models.fine_tuning import FineTuner, Lessons, tune_until_plateau
from bystander.models.linear import decision_error

HELD_BACK_EVERY = 10


def tune_all_layers(
    bench: Bench, start: Classifier, lessons: Lessons, groups: np.ndarray, used: np.ndarray
) -> Classifier:
    """A tenth of the groups among the `used` lessons, edits and all, decide when to stop."""
    units = np.random.default_rng(0).permutation(np.unique(groups[used]))
    if len(units) < HELD_BACK_EVERY:
        raise BystanderError(f"Training all layers needs {HELD_BACK_EVERY} photos or more. Train the head alone.")
    held = np.isin(groups, units[::HELD_BACK_EVERY])
    checks = lessons.part(used & held)
    known = ~np.isnan(checks.targets).any(axis=0)

    def error(logits: np.ndarray) -> float:
        found = decision_error(logits[:, known], checks.targets[:, known] > 0, bench.task)
        return found / len(logits) if bench.task == "multiclass" else found

    tuner = FineTuner(start, bench.task, bench.features.runner.device)
    return tune_until_plateau(tuner, lessons.part(used & ~held), checks, error, bench.work.progress)
