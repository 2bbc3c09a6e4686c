"""Repair (chair, diningtable) on Pascal VOC, then score the exported weights with timm and scikit-learn alone."""

import time
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import timm
import torch
from PIL import Image
from sklearn.metrics import average_precision_score
from torchvision.transforms import functional

from common import arguments, report, trained_audit


def prepared(path: Path) -> torch.Tensor:
    photo = Image.open(path).convert("RGB")
    across, down = max(photo.size) - photo.width, max(photo.size) - photo.height
    square = functional.pad(photo, [across - across // 2, down - down // 2, across // 2, down // 2])
    pixels = functional.to_tensor(functional.resize(square, [224, 224]))
    return functional.normalize(pixels, [0.485, 0.456, 0.406], [0.229, 0.224, 0.225])


def rescore(voc: Path, weights: Path, classes: list[str]) -> dict[str, float]:
    model = timm.create_model("resnet18", num_classes=len(classes), checkpoint_path=weights).eval()
    stems = (voc / "ImageSets/Main/val.txt").read_text().split()
    names = [
        {each.text for each in ElementTree.parse(voc / f"Annotations/{s}.xml").findall("object/name")} for s in stems
    ]
    chair, table = (np.array([name in own for own in names]) for name in ("chair", "diningtable"))
    with torch.inference_mode():
        batches = (stems[start : start + 16] for start in range(0, len(stems), 16))
        logits = [model(torch.stack([prepared(voc / f"JPEGImages/{s}.jpg") for s in batch])) for batch in batches]
    scores, cell = torch.cat(logits)[:, classes.index("chair")].numpy(), 2 * chair + table
    balancing = np.where(chair, chair.mean(), 1 - chair.mean()) / np.bincount(cell)[cell]
    return {
        "ap": average_precision_score(chair, scores),
        "balanced_ap": average_precision_score(chair, scores, sample_weight=balancing),
        "recall": float((scores[chair] >= 0).mean()),
    }


if __name__ == "__main__":
    options = arguments(__doc__).parse_args()
    audit = trained_audit(options.audit, {"format": "voc", "path": options.data})
    audit.label("chair", "diningtable", "spurious")
    print(audit.mitigate().round(4).to_string())
    began = time.perf_counter()
    audit.mitigate()
    cached_seconds = time.perf_counter() - began
    (pattern,) = audit.repairs()[0].patterns
    weights = audit.export(options.audit / "repaired.safetensors", overwrite=True)
    report(
        cached_seconds=cached_seconds,
        after_minus_control=pattern.as_json()["after_minus_control"],
        with_timm_alone=rescore(options.data, weights, audit.config.model.classes),
    )
