"""`hf:` image classifiers, from the Hugging Face hub or a folder. Code that comes with a model is never run."""

import json
from pathlib import Path
from typing import Any

from bystander.config import Task, resolve_path
from bystander.data.names import listing
from bystander.errors import BystanderError
from bystander.files import digest_of
from bystander.models.classifier import Network, Request
from bystander.models.downloads import downloading, quiet_transformers
from bystander.models.transforms import preprocessing_of
from bystander.models.weight_keys import SAVED_KEYS

WEIGHTS = "model.safetensors"
COMPANIONS = ("config.json", "preprocessor_config.json")
PROCESSOR_FILES = ("preprocessor_config.json", "processor_config.json")
PROBLEM_TYPES: dict[str, Task] = {
    "multi_label_classification": "multilabel",
    "single_label_classification": "multiclass",
}
# Keys of the configuration that do not shape the features.
LABEL_KEYS = ("id2label", "label2id", "_name_or_path", "transformers_version", "problem_type")


def load_hf(request: Request) -> Network:
    transformers = quiet_transformers()
    folder = resolve_path(request.folder, request.name)
    place = str(folder) if folder.is_dir() else request.name
    if (folder / "adapter_config.json").is_file() and not (folder / "config.json").is_file():
        raise BystanderError(
            f"{folder} holds a PEFT adapter alone. Save the result of `merge_and_unload()`, and name that."
        )
    if (folder / "config.json").is_file() and not any((folder / name).is_file() for name in PROCESSOR_FILES):
        raise BystanderError(
            f"{folder} has no preprocessor_config.json, which says how photos are prepared. Copy it from the model "
            "that this one was tuned from, or save it there with `processor.save_pretrained`."
        )
    with downloading(f"hf:{request.name}"):
        config = transformers.AutoConfig.from_pretrained(place, trust_remote_code=False)
        own_head = request.outputs in (None, config.num_labels)
        config.num_labels = request.outputs or config.num_labels
        processor = transformers.AutoImageProcessor.from_pretrained(place, trust_remote_code=False)
        module, missing = _module(transformers.AutoModelForImageClassification, place, config, request)
        found = {name: _file(transformers, place, name) for name in (WEIGHTS, *COMPANIONS)[not request.pretrained :]}
    if missing and request.outputs is None:
        raise BystanderError(
            f"hf:{request.name} lacks the weights {listing(sorted(missing), 3)}, so it is no trained classifier. "
            "Fit a head on it with `bystander train --backbone`."
        )
    setattr(module, SAVED_KEYS, _saved_keys(module))
    names = tuple(config.id2label[number] for number in range(config.num_labels))
    is_trained = request.outputs is None
    # A head that is yet to be fitted owes nothing to the task of the old one.
    stated = PROBLEM_TYPES.get(config.problem_type) if is_trained or not request.pretrained else None
    task: Task | None = "multilabel" if len(names) == 1 else stated or ("multiclass" if is_trained else None)
    mode = "L" if getattr(config, "num_channels", 3) == 1 else "RGB"
    shape = {key: value for key, value in config.to_dict().items() if key not in LABEL_KEYS}
    return Network(
        module,
        preprocessing_of(lambda photo: processor(photo.convert(mode), return_tensors="pt")["pixel_values"]),
        digest_of("hf", json.dumps(shape, sort_keys=True, default=str)),
        names if is_trained and names[0] != "LABEL_0" else None,
        task,
        files=tuple(path for path in found.values() if path and folder.is_dir()),
        own_weights=found.get(WEIGHTS),
        companions=tuple(path for name in COMPANIONS if (path := found[name]) and own_head),
    )


def _module(kind: Any, place: str, config: Any, request: Request) -> tuple[Any, set[str]]:
    if not request.pretrained:
        return kind.from_config(config, trust_remote_code=False, dtype="float32"), set()
    module, report = kind.from_pretrained(
        place,
        config=config,
        trust_remote_code=False,
        weights_only=True,
        dtype="float32",
        ignore_mismatched_sizes=request.outputs is not None,
        output_loading_info=True,
    )
    return module, set(report["missing_keys"])


def _saved_keys(module: Any) -> dict[str, str]:
    """transformers saves some architectures, such as ViT, under the keys of its older versions."""
    from transformers.core_model_loading import revert_weight_conversion

    tensors = module.state_dict()
    own = {tensor.data_ptr(): key for key, tensor in tensors.items()}
    saved = revert_weight_conversion(module, dict(tensors))
    return {
        key: own[tensor.data_ptr()] for key, tensor in saved.items() if key not in tensors and tensor.data_ptr() in own
    }


def _file(transformers: Any, place: str, name: str) -> Path | None:
    try:
        found = transformers.utils.cached_file(place, name)
    except OSError:
        return None
    return Path(found) if found else None
