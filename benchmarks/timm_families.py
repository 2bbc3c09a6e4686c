"""Loads the smallest model of each timm family, with random weights, and compares its outputs with timm's own."""

import argparse
import tempfile
import warnings
from pathlib import Path

import numpy as np
import timm
import torch
from PIL import Image
from safetensors.torch import save_model

from bystander import BystanderError
from bystander.config import ModelConfig
from bystander.inference.runner import Runner
from bystander.models.sources.loaders import load_classifier
from common import report

CLASSES = ["a", "b", "c"]
# Of the largest logit.
TOLERANCE = 1e-3
# Building even an empty model takes time, so only names with these words are sized, where a family has any.
SMALL_WORDS = ("test", "zepto", "atto", "femto", "pico", "nano", "xxs", "tiny", "xs", "small", "b0", "s0", "18")
MAX_SIZED = 4


def smallest(family: str) -> tuple[int, str]:
    def size(name: str) -> int:
        with torch.device("meta"):
            return sum(each.numel() for each in timm.create_model(name, num_classes=len(CLASSES)).parameters())

    def rank(name: str) -> int:
        return next((at for at, word in enumerate(SMALL_WORDS) if word in name), len(SMALL_WORDS))

    return min((size(name), name) for name in sorted(timm.list_models(module=family), key=rank)[:MAX_SIZED])


@torch.no_grad()
def compare(name: str, folder: Path) -> tuple[float, bool]:
    """The largest difference, and whether the head was found."""
    torch.manual_seed(0)
    module = timm.create_model(name, num_classes=len(CLASSES)).eval()
    for parameter in module.parameters():
        # Layers that start at zero would hide a difference.
        if not parameter.any():
            parameter.normal_(0, 0.02)
    save_model(module, str(weights := folder / "model.safetensors"))
    photo = Image.fromarray(np.random.default_rng(0).integers(0, 256, (12, 16, 3), dtype=np.uint8)).resize((501, 375))
    theirs = module(timm.data.create_transform(**timm.data.resolve_model_data_config(module))(photo)[None]).numpy()
    classifier = load_classifier(ModelConfig(source=f"timm:{name}", weights=weights, classes=CLASSES), folder)
    features = Runner(classifier, torch.device("cpu")).features([classifier.preprocessing.geometry.fit_photo(photo)])
    ours = classifier.head.logits(features) if classifier.head else features
    return float(np.abs(ours - theirs).max() / np.abs(theirs).max()), classifier.head is not None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", help="timm's modules; all of them by default")
    parser.add_argument("--max-millions", type=float, default=35, help="skip models with more parameters")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    same, differ, no_head, too_large, refused = [], {}, [], [], {}
    for family in options.families or sorted(timm.list_modules()):
        size, name = smallest(family)
        if size > options.max_millions * 1e6:
            too_large.append(name)
            continue
        with tempfile.TemporaryDirectory() as folder:
            try:
                difference, has_head = compare(name, Path(folder))
            except BystanderError as error:
                refused[name] = str(error)
                continue
        if difference <= TOLERANCE:
            same.append(name)
        else:
            differ[name] = difference
        if not has_head:
            no_head.append(name)
    report(timm=timm.__version__, same=len(same), differ=differ, no_head=no_head, refused=refused, too_large=too_large)


if __name__ == "__main__":
    main()
