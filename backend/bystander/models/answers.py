"""The one place where logits become answers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from bystander.config import Task

DEFAULT_THRESHOLD = 0.5


@dataclass(frozen=True)
class Answers:
    """Arrays of one shape, which has a row for each picture."""

    # The logit; or under a softmax, the log-odds against the rest.
    score: np.ndarray
    probability: np.ndarray
    detected: np.ndarray

    def __getitem__(self, place: Any) -> "Answers":
        return Answers(self.score[place], self.probability[place], self.detected[place])


def answers_of(logits: np.ndarray, task: Task, thresholds: float | np.ndarray = DEFAULT_THRESHOLD) -> Answers:
    """About each output, as (pictures, outputs)."""
    if task == "multilabel":
        return Answers(
            logits, scipy.special.expit(logits.astype(np.float64)), logits >= scipy.special.logit(thresholds)
        )
    log_shares = scipy.special.log_softmax(logits, axis=1)
    shares, is_top = np.exp(log_shares), logits.argmax(axis=1)[:, None] == np.arange(logits.shape[1])
    # One less the top share rounds to zero for a sure model, so there the rest is summed.
    rest_of_top = scipy.special.logsumexp(np.where(is_top, -np.inf, log_shares), axis=1, keepdims=True)
    log_rest = np.where(is_top, rest_of_top, np.log1p(-np.where(is_top, 0, shares)))
    return Answers(log_shares - log_rest, shares, is_top)


def pooled(answers: Answers, task: Task) -> Answers:
    """About a class that several outputs stand for. They lie along the last axis."""
    detected = np.asarray(answers.detected.any(axis=-1))
    if task == "multilabel" or answers.score.shape[-1] == 1:
        return Answers(answers.score.max(axis=-1), answers.probability.max(axis=-1), detected)
    share = answers.probability.sum(axis=-1)
    # The sum saturates before its strongest part does.
    return Answers(
        np.maximum(scipy.special.logit(share.clip(max=1 - 1e-6)), answers.score.max(axis=-1)), share, detected
    )


def is_top_right(labels: np.ndarray, detected: np.ndarray) -> np.ndarray:
    """Under a softmax, for each photo. One with no class is right where none is seen. Both are (photos, classes)."""
    return np.where(labels.any(axis=1), (labels & detected).any(axis=1), ~detected.any(axis=1))
