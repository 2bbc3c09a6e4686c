"""Training more than the head."""

import copy
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

import numpy as np
import torch
from torch import nn

from bystander.config import Task
from bystander.data.geometry import Frame
from bystander.errors import BystanderError
from bystander.models.classifier import Classifier, Head
from bystander.models.head import scores_of
from bystander.models.inputs import normalised
from bystander.models.last_block import LastBlock
from bystander.models.memory import halved, one_kind_of_error
from bystander.models.seeding import seeded
from bystander.progress import Progress, tracked

BATCH_SIZE = 64
# Batch norm needs two pictures, and parts may be half as large as this.
MIN_AT_ONCE = 4
T = TypeVar("T")


@dataclass(frozen=True)
class Twins:
    """Pictures two by two, by number, between which one output's score should not change."""

    first: np.ndarray
    second: np.ndarray
    outputs: np.ndarray
    # The loss gains the sum of these times half the squared changes.
    strengths: np.ndarray

    def part(self, chosen: np.ndarray) -> "Twins":
        return Twins(*(values[chosen] for values in vars(self).values()))


@dataclass(frozen=True)
class TrainingSet:
    """Pictures by number, and what the first of them should be taken for."""

    # A frame; or for a last block, its activations.
    input_of: Callable[[int], np.ndarray]
    # (pictures, outputs). NaN leaves an output out of the loss.
    targets: np.ndarray
    # Where given, an epoch draws pictures with replacement in proportion to these.
    weights: np.ndarray | None = None
    twins: Twins | None = None
    # Of each row of `targets`, where that is not its own place.
    numbers: np.ndarray | None = None
    # Like `targets`. They are added to the logits in training alone.
    offsets: np.ndarray | None = None

    def part(self, chosen: np.ndarray) -> "TrainingSet":
        weights, offsets = (None if own is None else own[chosen] for own in (self.weights, self.offsets))
        numbers = self.numbers_of(np.flatnonzero(chosen))
        return TrainingSet(self.input_of, self.targets[chosen], weights, self.twins, numbers, offsets)

    def numbers_of(self, rows: np.ndarray) -> np.ndarray:
        return rows if self.numbers is None else self.numbers[rows]


class FineTuner:
    """Trains a copy of the classifier, which must have a linear head: all of it, or from a last block on."""

    def __init__(
        self, classifier: Classifier, task: Task, device: torch.device, block: LastBlock | None = None
    ) -> None:
        assert classifier.head
        self._classifier, self._head, self._task, self._device = classifier, classifier.head.name, task, device
        self._block = block
        self.module = copy.deepcopy(classifier.module).to(device).requires_grad_(True)
        self._rng, self._at_once = np.random.default_rng(0), BATCH_SIZE

    def train_epoch(
        self, examples: TrainingSet, optimiser: torch.optim.Optimizer, stage: str, progress: Progress
    ) -> float:
        """Gives the mean loss."""
        count, losses = len(examples.targets), []
        shares = None if examples.weights is None else examples.weights / examples.weights.sum()
        order = self._rng.choice(count, count, replace=shares is not None, p=shares)
        # Before a last block there is only the stand-in, which must not move any batch norm's statistics.
        self.module.train(self._block is None)
        with seeded(int(self._rng.integers(2**31)), self._device), ThreadPoolExecutor() as pool:
            for rows in tracked(_batches(order, BATCH_SIZE), stage, progress):
                twins = examples.twins and self._drawn(examples.twins)
                losses.append(self._within_memory(partial(self._gradients, examples, rows, twins, pool)))
                optimiser.step()
        if not np.isfinite(losses).all():
            raise BystanderError("Training more than the head diverged. Train the head alone.")
        return float(np.mean(losses))

    def _gradients(self, examples: TrainingSet, rows: np.ndarray, twins: Twins | None, pool: Executor) -> float:
        """Of one batch, summed over as many parts as the device needs. Gives its loss."""
        self.module.zero_grad()
        parts, total = _batches(rows, self._at_once), 0.0
        for number, part in enumerate(parts):
            own = twins and twins.part(np.arange(len(twins.first)) % len(parts) == number)
            numbers = [examples.numbers_of(part), *((own.first, own.second) if own else ())]
            logits = self._logits(list(pool.map(examples.input_of, np.concatenate(numbers).tolist())))
            adjusted = logits[: len(part)] + (0 if examples.offsets is None else self._tensor(examples.offsets[part]))
            loss = self._loss(adjusted, self._tensor(examples.targets[part])) * (len(part) / len(rows))
            if own and len(own.first):
                first, second = logits[len(part) :].chunk(2)
                loss = loss + self._twins_loss(first, second, own)
            loss.backward()
            total += loss.item()
        return total

    def _within_memory(self, work: Callable[[], T]) -> T:
        while True:
            try:
                with one_kind_of_error():
                    return work()
            except torch.OutOfMemoryError as error:
                self._at_once = halved(self._at_once, self._device, error, MIN_AT_ONCE)

    @torch.no_grad()
    def activations(self, frames: Sequence[Frame]) -> np.ndarray:
        """What goes into the last block, in half the bytes."""

        def of_part(part: np.ndarray) -> np.ndarray:
            assert self._block
            batch = normalised([frames[at] for at in part], self._classifier.preprocessing, self._device).contiguous()
            return self._block.inputs(self.module.eval(), batch).clamp(-6e4, 6e4).half().cpu().numpy()

        places = np.arange(len(frames))
        return self._within_memory(lambda: np.concatenate([of_part(part) for part in _batches(places, self._at_once)]))

    @torch.no_grad()
    def logits(self, examples: TrainingSet, stage: str, progress: Progress) -> np.ndarray:
        numbers = examples.numbers_of(np.arange(len(examples.targets)))
        self.module.eval()

        def in_parts() -> torch.Tensor:
            with ThreadPoolExecutor() as pool:
                parts = tracked(_batches(numbers, self._at_once), stage, progress)
                return torch.cat([self._logits(list(pool.map(examples.input_of, part.tolist()))) for part in parts])

        return self._within_memory(in_parts).cpu().numpy()

    def _drawn(self, twins: Twins) -> Twins:
        """A batch whose loss is that of all, on average."""
        drawn = twins.part(self._rng.integers(len(twins.first), size=BATCH_SIZE // 2))
        return replace(drawn, strengths=drawn.strengths * len(twins.first) / len(drawn.first))

    def _twins_loss(self, first: torch.Tensor, second: torch.Tensor, twins: Twins) -> torch.Tensor:
        is_main = nn.functional.one_hot(torch.from_numpy(twins.outputs), first.shape[1]).bool().to(self._device)
        changes = (first - second)[is_main]
        if self._task == "multiclass":
            first_rest, second_rest = (
                side.masked_fill(is_main, -torch.inf).logsumexp(dim=1) for side in (first, second)
            )
            changes = changes - (first_rest - second_rest)
        return (self._tensor(twins.strengths) * changes**2).sum() / 2

    def _tensor(self, values: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(values.astype(np.float32)).to(self._device)

    def snapshot(self) -> Classifier:
        module = copy.deepcopy(self.module).cpu().eval().requires_grad_(False)
        module.zero_grad()
        return replace(self._classifier, module=module, head=Head.of(module, self._head))

    def _logits(self, inputs: Sequence[np.ndarray]) -> torch.Tensor:
        """The head's own outputs, since the module may go on to squash them."""
        captured: list[torch.Tensor] = []
        hook = self.module.get_submodule(self._head).register_forward_hook(lambda *call: captured.append(call[2]))
        fast = self._device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
        try:
            with torch.autocast(self._device.type, torch.bfloat16, enabled=fast):
                if self._block:
                    self._block.run_from(self.module, self._tensor(np.stack(inputs)))
                else:
                    scores_of(
                        self.module, normalised(inputs, self._classifier.preprocessing, self._device).contiguous()
                    )
        finally:
            hook.remove()
        return captured[0].reshape(len(inputs), -1).float()

    def _loss(self, logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        known, targets = ~targets.isnan(), targets.nan_to_num()
        if self._task == "multiclass":
            return nn.functional.cross_entropy(logits, targets)
        # Summed over the outputs, so that each weighs against its twins as it does when a row is fitted alone.
        return nn.functional.binary_cross_entropy_with_logits(logits[known], targets[known], reduction="sum") / len(
            logits
        )


def with_head(classifier: Classifier, weight: np.ndarray, bias: np.ndarray | None) -> Classifier:
    assert classifier.head
    module, head = copy.deepcopy(classifier.module), Head(classifier.head.name, weight, bias)
    layer = nn.Linear(weight.shape[1], len(weight), bias is not None).requires_grad_(False)
    layer.load_state_dict({"weight": torch.tensor(weight)} | ({} if bias is None else {"bias": torch.tensor(bias)}))
    module.set_submodule(head.name, layer)
    return replace(classifier, module=module, head=head)


def _batches(order: np.ndarray, size: int) -> list[np.ndarray]:
    # Of nearly equal size, since batch norm cannot train on a last batch of one.
    return np.array_split(order, -(-len(order) // size))
