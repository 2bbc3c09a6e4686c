"""`timm:` models."""

from typing import Any

import timm
from timm.data import ImageNetInfo, infer_imagenet_subset

from bystander.data.geometry import Geometry
from bystander.errors import BystanderError
from bystander.models.classifier import Network, Preprocessing, Request
from bystander.models.downloads import downloading


def load_timm(request: Request) -> Network:
    options: dict[str, Any] = {} if request.outputs is None else {"num_classes": request.outputs}
    if not timm.is_model(request.name):
        raise BystanderError(
            f"timm has no model called {request.name!r}. `timm.list_models()` gives the names it knows."
        )
    with downloading(f"timm:{request.name}"):
        known = timm.get_pretrained_cfg(request.name)
        if request.size and known and known.fixed_input_size:
            options["img_size"] = request.size
        module = timm.create_model(request.name, pretrained=request.pretrained, **options)
    config: dict[str, Any] = dict(vars(module)["pretrained_cfg"])
    classes = _classes(config) if request.outputs is None else None
    return Network(
        module,
        timm_preprocessing(config),
        f"timm:{request.name}",
        classes,
        task="multiclass" if classes and request.pretrained else None,
    )


def timm_preprocessing(config: dict[str, Any]) -> Preprocessing:
    _, height, width = config["input_size"]
    geometry = Geometry(
        width,
        height,
        "stretch" if config.get("crop_mode") == "squash" else "crop",
        config.get("crop_pct") or 0.875,
        config["interpolation"],
    )
    return Preprocessing(geometry, tuple(config["mean"]), tuple(config["std"]))


def _classes(config: dict[str, Any]) -> tuple[str, ...] | None:
    if names := config.get("label_names"):
        return tuple(names)
    if subset := infer_imagenet_subset(config):
        imagenet = ImageNetInfo(subset)
        return tuple(imagenet.index_to_description(index) for index in range(imagenet.num_classes()))
    return None
