"""Waterbirds as a user has it: a fine-tuned network, a val split as biased as train, and no group labels.

The true groups go only to DFR and to the scores. The rivals take their best setting on the official, balanced val
split with its true groups, as in their papers. Bystander never sees that split.
"""

from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from safetensors.torch import load_file
from scipy.special import softmax

from bystander.models.linear import LinearFit, feature_scale, fit_linear
from common import arguments
from users_network import audit_of, by_group, features_and_logits, fine_tuned, pixels_of

TRAIN, VAL, EPOCHS = 1600, 400, 3
PENALTIES, DFR_DRAWS, AFR_GAMMAS, JTT_FACTORS = (1.0, 0.1, 0.01), 10, (0, 2, 4, 8, 14), (10, 50)


def waterbirds(data: Path) -> dict[str, pd.DataFrame]:
    table = pd.read_csv(data / "labels.csv").merge(pd.read_csv(data / "truth.csv"), on="image")
    table = table.assign(
        image=[data / name for name in table["image"]],
        target=(table["label"] == "waterbird").astype(int),
        has=table["background"] == "water",
    )
    biased = table.query("split == 'train'").sample(TRAIN + VAL, random_state=0)
    official = {"tuning": table.query("split == 'val'"), "test": table.query("split == 'test'")}
    return {"train": biased[:TRAIN], "val": biased[TRAIN:].assign(split="val")} | official


def users_weights(scratch: Path, train: pd.DataFrame) -> Path:
    return fine_tuned(scratch / "waterbirds.safetensors", pixels_of(train["image"]), train["target"].to_numpy(), EPOCHS)


def dfr(features: np.ndarray, val: pd.DataFrame) -> Iterator[LinearFit]:
    """Kirichenko et al. 2023: the mean of heads that are fitted on group-balanced draws of val."""
    groups, rng = 2 * val["target"].to_numpy() + val["has"].to_numpy(), np.random.default_rng(0)
    for penalty in np.array(PENALTIES) * feature_scale(features) ** 2:
        least, fits = np.bincount(groups).min(), []
        for _ in range(DFR_DRAWS):
            rows = np.concatenate([rng.permutation(np.flatnonzero(groups == each))[:least] for each in range(4)])
            fits.append(fit_linear(features[rows], np.eye(2)[groups[rows] // 2], "multiclass", penalty))
        yield LinearFit(np.mean([each.weight for each in fits], axis=0), np.mean([each.bias for each in fits], axis=0))


def afr(features: np.ndarray, val: pd.DataFrame, own: LinearFit) -> Iterator[LinearFit]:
    """Qiu et al. 2023: refit near the user's head on unseen photos, the most on those that it doubts."""
    classes = val["target"].to_numpy()
    sure = softmax(own.logits(features), axis=1)[np.arange(len(classes)), classes]
    for gamma, penalty in product(AFR_GAMMAS, np.array(PENALTIES) * feature_scale(features) ** 2):
        weights = np.exp(-gamma * sure) / np.bincount(classes)[classes]
        change = fit_linear(features, np.eye(2)[classes], "multiclass", penalty, weights, offsets=own.logits(features))
        yield LinearFit(own.weight + change.weight, own.bias + change.bias)


def jtt(scratch: Path, pixels: torch.Tensor, classes: np.ndarray) -> Iterator[Path]:
    """Liu et al. 2021: train all layers again, with more weight on the mistakes of a briefly trained network."""
    first = fine_tuned(scratch / "jtt-first.safetensors", pixels, classes, 1)
    is_wrong = features_and_logits(first, pixels)[1].argmax(axis=1) != classes
    for factor in JTT_FACTORS:
        yield fine_tuned(scratch / f"jtt-{factor}.safetensors", pixels, classes, 1, np.where(is_wrong, factor, 1.0))


def repaired(scratch: Path, splits: dict[str, pd.DataFrame], weights: Path) -> Path:
    audit = audit_of(
        scratch / "audit", pd.concat([splits["train"], splits["val"]])[["image", "label", "split"]], weights
    )
    audit.run()
    findings = audit.findings().query("major")
    audit.label_finding(findings["id"].iloc[0], "spurious")
    strategy = audit.mitigate()["strategy"].iloc[0]
    print(f"Major findings: {', '.join(findings['name'])}. The first is repaired by {strategy}.")
    return audit.repairs()[0].weights


def main() -> None:
    options = arguments(__doc__).parse_args()
    splits, scratch = waterbirds(options.data), options.audit.resolve()
    pixels, weights = (
        {name: pixels_of(each["image"]) for name, each in splits.items()},
        users_weights(scratch, splits["train"]),
    )
    features = {name: features_and_logits(weights, pixels[name])[0] for name in ("val", "tuning", "test")}
    own = LinearFit(*(load_file(weights)[key].numpy() for key in ("fc.weight", "fc.bias")))

    def groups_of(repair: LinearFit | Path, split: str) -> pd.Series:
        is_file = isinstance(repair, Path)
        logits = features_and_logits(repair, pixels[split])[1] if is_file else repair.logits(features[split])
        return by_group(logits, splits[split])

    settings = {
        "The user's model": [own],
        "Bystander": [repaired(scratch, splits, weights)],
        "DFR, true groups": list(dfr(features["val"], splits["val"])),
        "AFR": list(afr(features["val"], splits["val"], own)),
        "JTT": list(jtt(scratch, pixels["train"], splits["train"]["target"].to_numpy())),
    }
    for method, repairs in settings.items():
        best = max(repairs, key=lambda each: groups_of(each, "tuning").min()) if repairs[1:] else repairs[0]
        groups = groups_of(best, "test")
        print(f"{method}: worst group {groups.min():.3f}, mean of the groups {groups.mean():.3f}", flush=True)


if __name__ == "__main__":
    main()
