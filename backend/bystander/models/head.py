"""Finding a model's final linear layer by watching it run."""

from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import torch
from torch import nn

from bystander.config import Task
from bystander.data.names import listing
from bystander.errors import BystanderError
from bystander.models.classifier import Head, Preprocessing
from bystander.models.memory import one_kind_of_error
from bystander.models.outputs import task_of_outputs

# An attribute of a module with several outputs: the key or the place of its class scores.
SCORES_KEY = "_bystander_scores"
# What a model may do to its head's logits before it returns them, and the task that this shows it was built for.
FINAL_STEPS: tuple[tuple[Callable[[torch.Tensor], torch.Tensor], Task | None], ...] = (
    (lambda logits: logits, None),
    (torch.sigmoid, "multilabel"),
    (lambda logits: logits.softmax(-1), "multiclass"),
    (lambda logits: logits.log_softmax(-1), "multiclass"),
)


@dataclass(frozen=True)
class Ending:
    """How a model ends."""

    # The linear layer whose outputs it returns, if there is one.
    head: Head | None
    outputs: int
    # Known where a softmax or a sigmoid follows that layer.
    task: Task | None = None


def scores_of(module: nn.Module, batch: torch.Tensor) -> torch.Tensor:
    """Run the user's module, and give its class scores as (images, classes)."""
    outputs = outputs_of(module, batch)
    return outputs[getattr(module, SCORES_KEY, next(iter(outputs)))]


def choose_scores(module: nn.Module, batch: torch.Tensor, count: int) -> None:
    """Of several outputs, have `scores_of` take the one with a score for each of `count` classes."""
    with torch.no_grad():
        outputs = outputs_of(module, batch)
    fitting = {key: each for key, each in outputs.items() if each.shape[1] == count and each.is_floating_point()}
    if len(outputs) > 1 and fitting:
        setattr(module, SCORES_KEY, next(iter(fitting)))


def outputs_of(module: nn.Module, batch: torch.Tensor) -> dict[object, torch.Tensor]:
    """Those with a row for each image, by their key or place. `logits` comes first."""
    try:
        with one_kind_of_error():
            output: Any = module(batch)
    except torch.OutOfMemoryError:
        raise
    except Exception as error:
        raise BystanderError(
            f"The model failed on a batch of shape {list(batch.shape)}: {type(error).__name__}: {error}. "
            "Check `size` and `source` in audit.toml."
        ) from error
    parts = (
        dict(output)
        if isinstance(output, Mapping)
        else dict(enumerate(output if isinstance(output, tuple | list) else [output]))
    )
    outputs = {
        key: each.reshape(len(batch), -1)
        for key, each in sorted(parts.items(), key=lambda part: part[0] != "logits")
        if torch.is_tensor(each) and (len(batch) == 1 or each.shape[:1] == batch.shape[:1])
    }
    if not outputs:
        raise BystanderError("The model must return a tensor with one row of class scores for each image.")
    return outputs


def probe_batch(preprocessing: Preprocessing) -> torch.Tensor:
    channels = 1 if preprocessing.channels == "grey" else 3
    shape = (2, channels, preprocessing.geometry.height, preprocessing.geometry.width)
    return torch.randn(shape, generator=torch.Generator().manual_seed(0))


@torch.no_grad()
def find_ending(module: nn.Module, preprocessing: Preprocessing, named: str | None = None) -> Ending:
    calls: list[tuple[str, torch.Tensor, torch.Tensor]] = []

    def recorder(name: str) -> Callable[..., None]:
        return lambda layer, inputs, output: calls.append((name, inputs[0], output.clone())) if inputs else None

    linears = {name: layer for name, layer in module.named_modules() if isinstance(layer, nn.Linear)}
    if named is not None and named not in linears:
        raise BystanderError(
            f"The model has no linear layer called {named!r}. Its last ones are {listing(list(linears)[::-1])}. "
            "Check `head` in audit.toml."
        )
    batch = probe_batch(preprocessing)
    with ExitStack() as hooks:
        for name in [named] if named else linears:
            hooks.enter_context(linears[name].register_forward_hook(recorder(name)))
        scores = scores_of(module, batch)
    times = Counter(name for name, _, _ in calls)
    for name, features, logits in reversed(calls):
        layer = linears[name]
        if times[name] > 1 or logits.numel() != scores.numel() or not _acts_as_linear(layer, features, logits):
            continue
        tasks = [task for step, task in FINAL_STEPS if torch.allclose(step(logits.reshape_as(scores)), scores)]
        if not tasks and named:
            # What follows a named layer, such as a temperature, is left out at the user's word.
            _require_sole_path(module, layer, name, batch, scores)
            tasks = [task_of_outputs(scores.numpy())]
        if tasks:
            bias = None if layer.bias is None else layer.bias.detach().numpy().copy()
            return Ending(Head(name, layer.weight.detach().numpy().copy(), bias), scores.shape[1], tasks[0])
    if named:
        raise BystanderError(f"The layer {named!r} does not give one score for each class. Check `head` in audit.toml.")
    return Ending(None, scores.shape[1])


def _acts_as_linear(layer: nn.Linear, features: torch.Tensor, logits: torch.Tensor) -> bool:
    """A subclass may do more than its weights say, as one that normalises or adds an adapter does."""
    if type(layer) is nn.Linear:
        return True
    fits = features.shape[-1] == layer.weight.shape[1] and features.shape[:-1] == logits.shape[:-1]
    return fits and torch.allclose(nn.functional.linear(features, layer.weight, layer.bias), logits, 1e-4, 1e-6)


def _require_sole_path(
    module: nn.Module, layer: nn.Module, name: str, batch: torch.Tensor, scores: torch.Tensor
) -> None:
    """Given the same logits for both pictures, a model that goes by that layer alone answers both alike."""
    with layer.register_forward_hook(lambda _, inputs, output: output[:1].expand_as(output).clone()):
        alike = scores_of(module, batch)
    if (alike[1] - alike[0]).norm() > 0.01 * (scores[1] - scores[0]).norm() + 1e-6 * scores.norm():
        raise BystanderError(
            f"The layer {name!r} gives only a part of the model's answer, as one of a distilled model's two heads "
            "does. Remove `head` from audit.toml: the whole model is then audited, though it cannot be repaired."
        )
