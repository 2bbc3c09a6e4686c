"""Our probabilities against those of each library's own inference recipe, in float32 on the CPU.

Usage: python benchmarks/parity.py DATA, where DATA holds COCO photos in `images`. The models are downloaded.
"""

import argparse
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime
import open_clip
import timm
import torch
import transformers
from PIL import Image
from scipy.special import softmax

from bystander.config import ModelConfig
from bystander.files import file_digest
from bystander.inference.runner import Runner
from bystander.models.sources.loaders import load_classifier
from bystander.models.sources.timm_source import imagenet_names

PHOTOS = 8
TARGET = 1e-3
TIMM = "resnet18.tv_in1k"
CLIP = ("ViT-B-32-quickgelu", "openai")
CLIP_CLASSES = ["person", "dog", "pizza", "tennis racket", "bus", "kitchen"]

Recipe = Callable[[Sequence[Image.Image]], torch.Tensor]


def our_probabilities(config: ModelConfig, paths: Sequence[Path]) -> np.ndarray:
    classifier = load_classifier(config, Path.cwd())
    frames = [classifier.preprocessing.geometry.read_frame(path, file_digest(path)) for path in paths]
    features = Runner(classifier, torch.device("cpu")).features(frames)
    return softmax(classifier.head.logits(features) if classifier.head else features, axis=1)


def timm_batch(model: torch.nn.Module, photos: Sequence[Image.Image]) -> torch.Tensor:
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model), is_training=False)
    return torch.stack([transform(photo) for photo in photos])


def timm_logits(model: torch.nn.Module, photos: Sequence[Image.Image]) -> torch.Tensor:
    return model(timm_batch(model, photos))


def hf_logits(name: str, photos: Sequence[Image.Image]) -> torch.Tensor:
    inputs = transformers.AutoImageProcessor.from_pretrained(name)(list(photos), return_tensors="pt")
    return transformers.AutoModelForImageClassification.from_pretrained(name)(**inputs).logits


def clip_logits(photos: Sequence[Image.Image]) -> torch.Tensor:
    model, _, transform = open_clip.create_model_and_transforms(CLIP[0], pretrained=CLIP[1])
    tokens = open_clip.get_tokenizer(CLIP[0])([f"a photo of a {name}." for name in CLIP_CLASSES])
    images = model.eval().encode_image(torch.stack([transform(photo) for photo in photos]), normalize=True)
    return model.logit_scale.exp() * images @ model.encode_text(tokens, normalize=True).T


def onnx_logits(path: Path, model: torch.nn.Module, photos: Sequence[Image.Image]) -> torch.Tensor:
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    rows = [session.run(None, {"images": image[None].numpy()})[0] for image in timm_batch(model, photos)]
    return torch.from_numpy(np.concatenate(rows))


def cases(scratch: Path) -> list[tuple[str, ModelConfig, Recipe]]:
    resnet, graph = timm.create_model(TIMM, pretrained=True).eval(), scratch / "model.onnx"
    torch.onnx.export(resnet, (torch.zeros(1, 3, 224, 224),), graph, input_names=["images"], verbose=False)
    # A graph does not carry its preprocessing, so this is what its user would write in audit.toml.
    onnx = ModelConfig(source=f"onnx:{graph}", classes=list(imagenet_names()), resize="crop", crop_fraction=0.875)
    named = [
        (ModelConfig(source=f"timm:{TIMM}"), partial(timm_logits, resnet)),
        *(
            (ModelConfig(source=f"hf:{name}"), partial(hf_logits, name))
            for name in ("microsoft/resnet-50", "google/vit-base-patch16-224")
        ),
        (ModelConfig(source=f"clip:{'/'.join(CLIP)}", classes=CLIP_CLASSES), clip_logits),
    ]
    return [
        *((config.source, config, recipe) for config, recipe in named),
        (f"onnx: export of {TIMM}", onnx, partial(onnx_logits, graph, resnet)),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    paths = sorted((parser.parse_args().data / "images").glob("*.jpg"))[:PHOTOS]
    if not paths:
        parser.error("DATA/images holds no .jpg photos.")
    photos = [Image.open(path).convert("RGB") for path in paths]
    differences = []
    with tempfile.TemporaryDirectory() as scratch:
        for name, config, recipe in cases(Path(scratch)):
            with torch.no_grad():
                theirs = recipe(photos).softmax(dim=1).numpy()
            differences.append(np.abs(our_probabilities(config, paths) - theirs).max())
            print(f"{name:40} {differences[-1]:.1e}", flush=True)
    if max(differences) > TARGET:
        raise SystemExit(f"A difference is over {TARGET}.")


if __name__ == "__main__":
    main()
