"""A network as users have one: fine-tuned in all layers with timm and torch alone."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
import timm
import torch
from PIL import Image
from safetensors.torch import load_file, save_file

import bystander
from bystander.audit import Audit

BACKBONE, SIDE, BATCH = "resnet18.tv_in1k", 160, 32
MEAN, STD = torch.tensor([0.485, 0.456, 0.406]), torch.tensor([0.229, 0.224, 0.225])


def pixels_of(paths: Iterable[Path]) -> torch.Tensor:
    photos = [np.asarray(Image.open(path).convert("RGB").resize((SIDE, SIDE), Image.BICUBIC)) for path in paths]
    return ((torch.from_numpy(np.stack(photos)) / 255 - MEAN) / STD).permute(0, 3, 1, 2)


def fine_tuned(
    path: Path, pixels: torch.Tensor, labels: np.ndarray, epochs: int, weights: np.ndarray | None = None
) -> Path:
    """Of two classes. With `weights`, photos are drawn in proportion to them. A file that exists is kept."""
    if path.exists():
        return path
    torch.manual_seed(0)
    rng, count = np.random.default_rng(0), len(labels)
    model = timm.create_model(BACKBONE, pretrained=True, num_classes=2).to(memory_format=torch.channels_last)
    shares = None if weights is None else weights / weights.sum()
    order = np.concatenate([rng.choice(count, count, shares is not None, shares) for _ in range(epochs)])
    batches, optimiser = np.array_split(order, len(order) // BATCH), torch.optim.AdamW(model.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-4, total_steps=len(batches))
    for rows in batches:
        with torch.autocast("cpu", torch.bfloat16):
            logits = model(pixels[rows].flip(3) if rng.random() < 0.5 else pixels[rows])
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(logits.float(), torch.tensor(labels[rows])).backward()
        optimiser.step()
        schedule.step()
    path.parent.mkdir(parents=True, exist_ok=True)
    save_file({key: tensor.contiguous() for key, tensor in model.state_dict().items()}, path)
    return path


@torch.no_grad()
def features_and_logits(weights: Path, pixels: torch.Tensor) -> tuple[np.ndarray, np.ndarray]:
    model = timm.create_model(BACKBONE, num_classes=2).eval().to(memory_format=torch.channels_last)
    model.load_state_dict(load_file(weights))
    with torch.autocast("cpu", torch.bfloat16):
        parts = [model.forward_head(model.forward_features(batch), pre_logits=True) for batch in pixels.split(64)]
    features = torch.cat(parts).float()
    return features.numpy(), model.get_classifier()(features).numpy()


def by_group(logits: np.ndarray, photos: pd.DataFrame) -> pd.Series:
    """Accuracy for each `target` and each value of `has`."""
    return photos.assign(right=logits.argmax(axis=1) == photos["target"]).groupby(["target", "has"])["right"].mean()


def audit_of(folder: Path, photos: pd.DataFrame, weights: Path) -> Audit:
    """`photos` has the columns `image`, `label` and `split`, and whatever else the user would know."""
    folder.mkdir(parents=True, exist_ok=True)
    photos.to_csv(folder / "labels.csv", index=False)
    settings = {"classes": sorted(set(photos["label"])), "trained_on": ["train"], "size": SIDE, "resize": "stretch"}
    return bystander.init(folder, folder / "labels.csv", f"timm:{BACKBONE}", weights=weights, **settings)
