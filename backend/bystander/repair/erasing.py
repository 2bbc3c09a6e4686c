"""Taking out of a head's scores what a cause still adds to them, within each class.

A network that has learnt its training photos by heart hides most of its reliance there. So a probe for the cause is
fitted on those photos, and only how much of it to subtract is read off unseen ones, of which a few are enough.
"""

import numpy as np

from bystander.models.linear import LinearFit, fit_linear
from bystander.repair.problem import Problem
from bystander.repair.weighting import shortcut_logits


def fit_probes(problem: Problem, chosen: np.ndarray, penalty: float) -> LinearFit:
    """A row for each cause. The class is handed to it while it trains, so that it learns the cause alone."""
    present, weights = problem.present[chosen], np.ones(chosen.sum())
    in_class = problem.classes[chosen, None] == np.arange(problem.class_count)
    offsets = np.hstack([np.diff(shortcut_logits(own.astype(int), in_class, weights, 2)) for own in present.T])
    return fit_linear(problem.features[chosen], present, "multilabel", penalty, offsets=offsets)


def erasure(logits: np.ndarray, probed: np.ndarray, classes: np.ndarray, present: np.ndarray) -> LinearFit:
    """From the probes' scores to what is added to the logits. On the balanced mix, that is nothing on average."""
    in_class = classes[:, None] == np.unique(classes)
    means = (in_class / in_class.sum(axis=0)).T
    causes = present - in_class @ (means @ present)
    inverse = np.linalg.pinv(causes.T @ causes)

    def effects_on(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each cause's, and the share of that which is not noise, as James and Stein have it."""
        centred = values - in_class @ (means @ values)
        effects = inverse @ causes.T @ centred
        noise = np.diag(inverse) * (centred - causes @ effects).var(axis=0).sum()
        return effects, (1 - noise / np.maximum((effects**2).sum(axis=1), 1e-12)).clip(0)[:, None]

    (on_logits, sure_of_logits), (on_probes, sure_of_probes) = effects_on(logits), effects_on(probed)
    multiples = np.linalg.lstsq(on_probes, on_logits * sure_of_logits * sure_of_probes, rcond=1e-3)[0]
    centre = (means @ probed - (means @ present - 0.5) @ on_probes).mean(axis=0)
    return LinearFit(-multiples.T.astype(np.float32), (centre @ multiples).astype(np.float32))
