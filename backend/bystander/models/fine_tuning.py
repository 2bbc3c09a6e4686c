"""Training all layers."""

import copy
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import nn

from bystander.config import Task
from bystander.data.geometry import Frame
from bystander.errors import BystanderError
from bystander.models.classifier import Classifier, Head
from bystander.models.head import scores_of
from bystander.models.inputs import normalised
from bystander.progress import Progress, tracked

BATCH_SIZE = 64
LEARNING_RATE = 1e-4
MAX_EPOCHS = 50
PATIENCE = 3
MIN_PROGRESS = 0.001


@dataclass(frozen=True)
class TrainingSet:
    """Pictures by number, and what each should be taken for."""

    frame_of: Callable[[int], Frame]
    # (pictures, outputs). NaN leaves an output out of the loss.
    targets: np.ndarray
    # Where given, an epoch draws pictures with replacement in proportion to these.
    weights: np.ndarray | None = None

    def part(self, chosen: np.ndarray) -> "TrainingSet":
        rows = np.flatnonzero(chosen).tolist()
        weights = None if self.weights is None else self.weights[rows]
        return TrainingSet(lambda at: self.frame_of(rows[at]), self.targets[rows], weights)


class FineTuner:
    """Trains a copy of the classifier, which must have a linear head."""

    def __init__(self, classifier: Classifier, task: Task, device: torch.device) -> None:
        assert classifier.head
        self._classifier, self._head, self._task, self._device = classifier, classifier.head.name, task, device
        self.module = copy.deepcopy(classifier.module).to(device).requires_grad_(True)
        self._rng = np.random.default_rng(0)

    def train_epoch(
        self, examples: TrainingSet, optimiser: torch.optim.Optimizer, stage: str, progress: Progress
    ) -> float:
        """Gives the mean loss."""
        count, losses = len(examples.targets), []
        shares = None if examples.weights is None else examples.weights / examples.weights.sum()
        order = self._rng.choice(count, count, replace=shares is not None, p=shares)
        self.module.train()
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(int(self._rng.integers(2**31)))
            for numbers, frames in _batches(examples.frame_of, order, stage, progress):
                loss = self._loss(self._logits(frames), torch.from_numpy(examples.targets[numbers]).to(self._device))
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
                losses.append(loss.item())
        if not np.isfinite(losses).all():
            raise BystanderError("Training all layers diverged. Train the head alone.")
        return float(np.mean(losses))

    @torch.no_grad()
    def logits(self, examples: TrainingSet, stage: str, progress: Progress) -> np.ndarray:
        self.module.eval()
        batches = _batches(examples.frame_of, np.arange(len(examples.targets)), stage, progress)
        return torch.cat([self._logits(frames) for _, frames in batches]).cpu().numpy()

    def snapshot(self) -> Classifier:
        module = copy.deepcopy(self.module).cpu().eval().requires_grad_(False)
        module.zero_grad()
        layer = module.get_submodule(self._head).state_dict()
        head = Head(self._head, layer["weight"].numpy().copy(), layer["bias"].numpy().copy())
        return replace(self._classifier, module=module, head=head)

    def _logits(self, frames: Sequence[Frame]) -> torch.Tensor:
        """The head's own outputs, since the module may go on to squash them."""
        captured: list[torch.Tensor] = []
        hook = self.module.get_submodule(self._head).register_forward_hook(lambda *call: captured.append(call[2]))
        fast = self._device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
        try:
            with torch.autocast(self._device.type, torch.bfloat16, enabled=fast):
                scores_of(self.module, normalised(frames, self._classifier.preprocessing, self._device).contiguous())
        finally:
            hook.remove()
        return captured[0].reshape(len(frames), -1).float()

    def _loss(self, logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        known, targets = ~targets.isnan(), targets.nan_to_num().float()
        if self._task == "multiclass":
            return nn.functional.cross_entropy(logits, targets)
        return nn.functional.binary_cross_entropy_with_logits(logits[known], targets[known])


def with_head(classifier: Classifier, weight: np.ndarray, bias: np.ndarray) -> Classifier:
    assert classifier.head
    module, head = copy.deepcopy(classifier.module), Head(classifier.head.name, weight, bias)
    layer = nn.Linear(weight.shape[1], len(weight)).requires_grad_(False)
    layer.load_state_dict({"weight": torch.tensor(weight), "bias": torch.tensor(bias)})
    module.set_submodule(head.name, layer)
    return replace(classifier, module=module, head=head)


def _batches(
    frame_of: Callable[[int], Frame], order: np.ndarray, stage: str, progress: Progress
) -> Iterator[tuple[np.ndarray, list[Frame]]]:
    # Of nearly equal size, since batch norm cannot train on a last batch of one.
    parts = np.array_split(order, -(-len(order) // BATCH_SIZE))
    with ThreadPoolExecutor() as pool:
        for numbers in tracked(parts, stage, progress):
            yield numbers, list(pool.map(frame_of, numbers.tolist()))


def tune_until_plateau(
    tuner: FineTuner,
    examples: TrainingSet,
    held_out: TrainingSet,
    error: Callable[[np.ndarray], float],
    progress: Progress,
) -> Classifier:
    """SPIRE's recipe: Adam, one cut of the rate when the loss stalls, and the epoch that does best when held out."""
    optimiser = torch.optim.Adam(tuner.module.parameters(), LEARNING_RATE)
    best, least_error, least_loss = None, np.inf, np.inf
    stalled = unimproved = cuts = 0
    for epoch in range(1, MAX_EPOCHS + 1):
        loss = tuner.train_epoch(examples, optimiser, f"Training all layers, epoch {epoch}", progress)
        found = error(tuner.logits(held_out, f"Checking epoch {epoch}", progress))
        unimproved = 0 if found < least_error - MIN_PROGRESS else unimproved + 1
        stalled = 0 if loss < least_loss - MIN_PROGRESS else stalled + 1
        if best is None or found < least_error:
            best = tuner.snapshot()
        least_error, least_loss = min(found, least_error), min(loss, least_loss)
        if stalled == PATIENCE:
            cuts, stalled = cuts + 1, 0
            optimiser.param_groups[0]["lr"] /= 10
        if unimproved == PATIENCE or cuts == 2:
            break
    assert best
    return best
