"""Finding a model's final linear layer by watching it run."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import torch
from torch import nn

from bystander.data.names import listing
from bystander.errors import BystanderError
from bystander.models.classifier import Head, Preprocessing

# What a model may do to its head's logits before it returns them.
FINAL_STEPS: tuple[Callable[[torch.Tensor], torch.Tensor], ...] = (
    lambda logits: logits,
    torch.sigmoid,
    lambda logits: logits.softmax(-1),
    lambda logits: logits.log_softmax(-1),
)


def scores_of(module: nn.Module, batch: torch.Tensor) -> torch.Tensor:
    """Run the user's module, and give its class scores as (images, classes)."""
    try:
        output: Any = module(batch)
    except torch.OutOfMemoryError:
        raise
    except Exception as error:
        raise BystanderError(
            f"The model failed on a batch of shape {list(batch.shape)}: {type(error).__name__}: {error}. "
            "Check `size` and `source` in audit.toml."
        ) from error
    scores = output["logits"] if isinstance(output, dict) and "logits" in output else output
    scores = scores[0] if isinstance(scores, tuple | list) else scores
    if not torch.is_tensor(scores) or scores.numel() % len(batch) or (len(batch) > 1 and len(scores) != len(batch)):
        raise BystanderError("The model must return a tensor with one row of class scores for each image.")
    return scores.reshape(len(batch), -1)


def probe_batch(preprocessing: Preprocessing) -> torch.Tensor:
    shape = (2, 3, preprocessing.geometry.height, preprocessing.geometry.width)
    return torch.randn(shape, generator=torch.Generator().manual_seed(0))


def find_head(module: nn.Module, preprocessing: Preprocessing, named: str | None = None) -> tuple[Head | None, int]:
    """The linear layer whose outputs the model returns, if there is one, and the number of outputs."""
    calls: list[tuple[str, torch.Tensor]] = []

    def recorder(name: str) -> Callable[..., None]:
        return lambda layer, inputs, output: calls.append((name, output.clone()))

    linears = {name: layer for name, layer in module.named_modules() if type(layer) is nn.Linear}
    if named is not None and named not in linears:
        raise BystanderError(
            f"The model has no linear layer called {named!r}. Its last ones are {listing(list(linears)[::-1])}. "
            "Check `head` in audit.toml."
        )
    hooks = [layer.register_forward_hook(recorder(name)) for name, layer in linears.items() if named in (None, name)]
    try:
        with torch.no_grad():
            scores = scores_of(module, probe_batch(preprocessing))
    finally:
        for hook in hooks:
            hook.remove()
    times = Counter(name for name, _ in calls)
    for name, logits in reversed(calls):
        if times[name] > 1 or logits.numel() != scores.numel():
            continue
        # A named layer is taken at the user's word: what follows it, such as a temperature, is left out.
        if named or any(torch.allclose(step(logits.reshape_as(scores)), scores) for step in FINAL_STEPS):
            layer = linears[name]
            bias = None if layer.bias is None else layer.bias.detach().numpy().copy()
            return Head(name, layer.weight.detach().numpy().copy(), bias), scores.shape[1]
    if named:
        raise BystanderError(f"The layer {named!r} does not give one score for each class. Check `head` in audit.toml.")
    return None, scores.shape[1]
