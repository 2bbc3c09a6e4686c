"""`torchvision:` models, such as torchvision:resnet50 or torchvision:resnet50.IMAGENET1K_V1."""

import re
from typing import Any

from torch import nn
from torchvision import models

from bystander.errors import BystanderError
from bystander.models.classifier import Network, Request
from bystander.models.downloads import downloading
from bystander.models.transforms import preprocessing_of
from bystander.models.weight_keys import TRAINING_ONLY

# torchvision builds these differently when it loads its own weights, and fine-tuned weights descend from those.
AS_PRETRAINED = {
    "googlenet": {"transform_input": True, "init_weights": False, "aux_logits": False},
    "inception_v3": {"transform_input": True, "init_weights": False, "aux_logits": False},
}
SIDE_HEADS = ("AuxLogits.", "aux1.", "aux2.")


def load_torchvision(request: Request) -> Network:
    name, tag, *_ = (*re.split(r"[./:]", request.name), "DEFAULT")
    if name.lower() not in models.list_models(models):
        raise BystanderError(f"torchvision has no classifier called {name!r}. See `torchvision.models.list_models()`.")
    known: Any = models.get_model_weights(name).__members__
    if tag.upper() not in known:
        raise BystanderError(f"torchvision's {name} has no weights called {tag!r}. It has {', '.join(known)}.")
    weights = known[tag.upper()]
    categories = tuple(weights.meta["categories"])
    if request.pretrained:
        with downloading(f"torchvision:{name}", host="download.pytorch.org", cache="torch"):
            module = models.get_model(name, weights=weights, progress=False)
        if request.outputs:
            _replace_head(module, request.outputs, name)
    else:
        module = models.get_model(
            name, num_classes=request.outputs or len(categories), **AS_PRETRAINED.get(name.lower(), {})
        )
    setattr(module, TRAINING_ONLY, SIDE_HEADS if name.lower() in AS_PRETRAINED and not request.pretrained else ())
    classes = None if request.outputs else categories
    task: Any = "multiclass" if classes else None
    return Network(module, preprocessing_of(weights.transforms()), f"torchvision:{name.lower()}", classes, task)


def _replace_head(module: nn.Module, outputs: int, name: str) -> None:
    linears = [(path, layer) for path, layer in module.named_modules() if isinstance(layer, nn.Linear)]
    if not linears:
        raise BystanderError(f"torchvision:{name} does not end in a linear layer. Try another backbone.")
    for path, layer in linears:
        if path in (linears[-1][0], "AuxLogits.fc"):
            module.set_submodule(path, nn.Linear(layer.in_features, outputs))
