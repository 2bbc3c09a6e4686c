"""`timm:` models: by name, from the hub, or from a folder."""

import re
from pathlib import Path
from typing import Any

import timm
from timm.data import ImageNetInfo, infer_imagenet_subset

from bystander.config import Resize, resolve_path
from bystander.data.geometry import Geometry
from bystander.errors import BystanderError
from bystander.files import digest_of, file_digest
from bystander.models.classifier import Network, Preprocessing, Request, for_each_channel
from bystander.models.downloads import downloading

CROP_MODES: dict[str, Resize] = {"squash": "stretch", "border": "border"}


def load_timm(request: Request) -> Network:
    folder = resolve_path(request.folder, request.name.removeprefix("local-dir:"))
    name, files = _known_as(request.name, folder)
    options: dict[str, Any] = {} if request.outputs is None else {"num_classes": request.outputs}
    with downloading(f"timm:{request.name}"):
        known = timm.get_pretrained_cfg(name) if timm.is_model(name) else None
        if request.size and known and known.fixed_input_size:
            options["img_size"] = request.size
        module = timm.create_model(name, pretrained=request.pretrained, **options)
    config: dict[str, Any] = dict(vars(module)["pretrained_cfg"])
    classes = _classes(config) if request.outputs is None else None
    return Network(
        module,
        timm_preprocessing(config),
        digest_of("timm", file_digest(files[0])) if files else f"timm:{request.name}",
        classes,
        task="multiclass" if classes and request.pretrained and not config.get("label_names") else None,
        files=files,
        companions=files[:1] if request.outputs is None else (),
    )


def _known_as(name: str, folder: Path) -> tuple[str, tuple[Path, ...]]:
    """timm's own spelling of a name, and the files of a model that lives in a folder."""
    if (folder / "config.json").is_file():
        weights = [path for path in sorted(folder.iterdir()) if path.suffix in (".safetensors", ".bin", ".pth")]
        return f"local-dir:{folder}", (folder / "config.json", *weights)
    if re.fullmatch(r"(hf[-_]hub:)?\w[\w.-]*/[\w.@-]+", name):
        return f"hf-hub:{name.rpartition(':')[2]}", ()
    if not timm.is_model(name):
        raise BystanderError(
            f"timm has no model called {name!r}, and no folder of that name holds a config.json. "
            "`timm.list_models()` gives the names it knows."
        )
    return name, ()


def timm_preprocessing(config: dict[str, Any]) -> Preprocessing:
    _, height, width = config["input_size"]
    resize = CROP_MODES.get(config.get("crop_mode") or "", "crop")
    geometry = Geometry(width, height, resize, config.get("crop_pct") or 0.875, config["interpolation"])
    return Preprocessing(geometry, for_each_channel(config["mean"]), for_each_channel(config["std"]))


def _classes(config: dict[str, Any]) -> tuple[str, ...] | None:
    if names := config.get("label_names"):
        return tuple(map(str, [names[key] for key in sorted(names, key=int)] if isinstance(names, dict) else names))
    return imagenet_names(subset) if (subset := infer_imagenet_subset(config)) else None


def imagenet_names(subset: str = "imagenet-1k") -> tuple[str, ...]:
    imagenet = ImageNetInfo(subset)
    return tuple(imagenet.index_to_description(index) for index in range(imagenet.num_classes()))
