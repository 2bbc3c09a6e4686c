"""Keeping a refitted head at the user's operating point. No labels are used."""

import numpy as np
from scipy.special import logit, softmax

from bystander.config import Task
from bystander.models.answers import answers_of

BIAS_ROUNDS, SHARPENING = 30, 4


def bias_moves(logits: np.ndarray, like: np.ndarray, threshold: float, weights: np.ndarray | None = None) -> np.ndarray:
    """What to add to each output, so that it claims as many of these photos as it does under the logits `like`."""
    task: Task = "multilabel" if logits.shape[1] == 1 else "multiclass"
    weights = np.ones(len(logits)) if weights is None else weights / weights.mean()
    claims, logits = weights @ answers_of(like, task, threshold).detected, logits.astype(np.float64)
    moves = np.zeros(logits.shape[1])
    if len(moves) == 1:
        moves += logit(threshold) - _cut(logits[:, 0], claims[0], weights)
    elif len(moves) == 2:
        moves[1] = -_cut(logits[:, 1] - logits[:, 0], claims[1], weights)
    else:
        # With many classes, counts are too coarse to solve for. A sharpened softmax stands in for them.
        for _ in range(BIAS_ROUNDS):
            claimed = weights @ softmax(SHARPENING * (logits + moves), axis=1)
            moves += np.log((claims + 1) / (claimed + 1)) / SHARPENING
    return moves.astype(np.float32)


def _cut(scores: np.ndarray, claim: float, weights: np.ndarray) -> float:
    """The score that this much of the weight lies above."""
    order = np.argsort(-scores, kind="stable")
    count = int(np.abs(np.append(0, np.cumsum(weights[order])) - claim).argmin())
    padded = np.concatenate([[scores.max() + 1], scores[order], [scores.min() - 1]])
    return (padded[count] + padded[count + 1]) / 2
