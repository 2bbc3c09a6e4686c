"""Two audits in which a repair could do harm. DATA is Waterbirds, and each seed draws the audit's photos anew.

In one, the class is whether a small mark lies high or low, which only fine-tuning teaches. The other has a tenth of
the photos that the network was trained on. In both, a column says which photos have the cause.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw

from common import arguments
from plants import corner_label
from users_network import audit_of, by_group, features_and_logits, fine_tuned, pixels_of
from waterbirds_repair import users_weights, waterbirds

SEEDS, AGREEMENT, EPOCHS = 5, 0.9, 4


def marked(photos: pd.DataFrame, folder: Path, agreement: float, seed: int) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    target = rng.integers(2, size=len(photos))
    has = (target == 1) == (rng.random(len(photos)) < agreement)
    folder.mkdir(parents=True, exist_ok=True)
    for path, is_low, has_label in zip(photos["image"], target, has, strict=True):
        photo, (x, y) = Image.open(path).convert("RGB"), rng.uniform((30, 45), (194, 110))
        ImageDraw.Draw(photo).circle((x, 224 - y if is_low else y), 7, "red")
        (corner_label(photo, rng) if has_label else photo).save(folder / f"{path.stem}.jpg", quality=92)
    images = [folder / f"{path.stem}.jpg" for path in photos["image"]]
    return photos.assign(image=images, target=target, has=has, label=np.array(["high", "low"])[target])


def trials(
    name: str, scratch: Path, splits: dict[str, pd.DataFrame], weights: Path, shares: tuple[float, float]
) -> None:
    """`shares` are those of train and of val that an audit has."""
    test = pixels_of(splits["test"]["image"])

    def balanced(path: Path) -> float:
        return by_group(features_and_logits(path, test)[1], splits["test"]).mean()

    print(f"{name}: the user's model has {balanced(weights):.3f} on the balanced mix")
    for seed in range(SEEDS):
        drawn = (
            splits[each].sample(frac=share, random_state=seed)
            for each, share in zip(("train", "val"), shares, strict=True)
        )
        photos = pd.concat(drawn).assign(cause=lambda table: table["has"].astype(int))
        audit = audit_of(scratch / f"{name}-{seed}", photos[["image", "label", "split", "cause"]], weights)
        audit.label(max(photos["label"]), "cause", "spurious")
        strategy = audit.mitigate()["strategy"].iloc[0]
        print(f"  seed {seed}: {balanced(audit.repairs()[0].weights):.3f}, by {strategy}", flush=True)


def main() -> None:
    options = arguments(__doc__).parse_args()
    birds, scratch = waterbirds(options.data), options.audit.resolve()
    trials("tenth", scratch, birds, users_weights(scratch, birds["train"]), (0.1, 0.25))
    sources = {"train": birds["train"][:800], "val": birds["val"], "test": birds["test"]}
    marks = {
        name: marked(photos, scratch / "marks", 0.5 if name == "test" else AGREEMENT, seed)
        for seed, (name, photos) in enumerate(sources.items())
    }
    train = marks["train"]
    weights = fine_tuned(scratch / "marks.safetensors", pixels_of(train["image"]), train["target"].to_numpy(), EPOCHS)
    trials("marks", scratch, marks, weights, (0.8, 0.6))


if __name__ == "__main__":
    main()
