"""`collect` and the ingredients, on worlds whose truth is known.

Each world is a folder with `data`, an `audit` that has its verdicts, `model.safetensors`, `twin.safetensors`, and a
`truth.csv` of each photo's `path`, `label`, `split` and `has` the cause. Its split `hidden` is in no audit.
"""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import timm
import torch
from PIL import Image
from safetensors.torch import load_file
from torch.utils.data import DataLoader, WeightedRandomSampler
from torchvision import transforms

import bystander

sys.path.append(str(Path(__file__).parents[1] / "examples"))
import retrain

HIDDEN_IN_POOL, FIRST, FLIPPED = 16, 20, 0.05


def truth_of(world: Path) -> pd.DataFrame:
    table = pd.read_csv(world / "truth.csv")
    usually_has = table.query("split == 'train'").groupby("label")["has"].mean() > 0.5
    return table.assign(unusual=table["label"].map(usually_has) != table["has"])


@torch.no_grad()
def accuracies(world: Path, weights: Path, options: argparse.Namespace) -> list[float]:
    """On the usual and the unusual hidden photos, by timm alone."""
    hidden = truth_of(world).query("split == 'hidden'")
    model = timm.create_model(options.model, num_classes=len(options.classes)).eval()
    model.load_state_dict(load_file(weights))
    normalise = transforms.Normalize(model.pretrained_cfg["mean"], model.pretrained_cfg["std"])
    steps = transforms.Compose([transforms.Resize((options.size,) * 2), transforms.ToTensor(), normalise])
    pixels = torch.stack([steps(Image.open(world / path)) for path in hidden["path"]])
    said = np.array(options.classes)[torch.cat([model(batch) for batch in pixels.split(64)]).argmax(1)]
    cells = hidden.assign(right=said == hidden["label"]).groupby(["unusual", "label"])["right"].mean()
    return cells.groupby("unusual").mean().round(3).tolist()


def retraining(world: Path, scratch: Path) -> dict[str, float]:
    options = retrain.parse([str(world / "data"), str(scratch)])
    ingredients = bystander.open(world / "audit").ingredients()
    weights = ingredients.table.set_index("path")["weight"]

    def reweighted(photos: retrain.Photos, size: int, shuffle: bool, **rest: object) -> DataLoader:
        own = [weights[path] for path, _ in photos.files.samples]
        return DataLoader(photos, size, sampler=WeightedRandomSampler(own, len(own)), **rest)

    files = {name: world / f"{name}.safetensors" for name in ("model", "twin")}
    files["ingredients"] = retrain.train(options, scratch / "ingredients.safetensors", ingredients)
    with patch.object(retrain, "DataLoader", reweighted):
        files["reweighted"] = retrain.train(options, scratch / "reweighted.safetensors")
    scores = {name: accuracies(world, file, options) for name, file in files.items()}
    return {f"{name}, {kind}": own[at] for name, own in scores.items() for at, kind in enumerate(("usual", "unusual"))}


def pool(world: Path, scratch: Path) -> dict[str, float]:
    """A planted world has each hidden photo twice, so the usual copy of a hidden unusual photo is left out."""
    hidden = truth_of(world).query("split == 'hidden'")
    unusual = hidden.query("unusual").sample(HIDDEN_IN_POOL, random_state=0)
    in_pairs = (hidden["has"].to_numpy()[::2] != hidden["has"].to_numpy()[1::2]).all()
    copies = [at - 1 if has else at + 1 for at, has in unusual["has"].items()] if in_pairs else []
    for path in [*hidden.query("not unusual").drop(copies)["path"], *unusual["path"]]:
        shutil.copy(world / path, scratch)
    first = {Path(each["path"]).name for each in bystander.open(world / "audit").collect(scratch)["photos"][:FIRST]}
    return {"unusual among the first": len(first & {Path(path).name for path in unusual["path"]})}


def wrong_labels(world: Path, scratch: Path) -> dict[str, float]:
    table = truth_of(world).query("split in ('train', 'val')")
    flipped, classes = table.sample(frac=FLIPPED, random_state=0).index, sorted(set(table["label"]))
    shutil.copytree(world / "audit", scratch / "audit")
    for at, row in table.iterrows():
        label = classes[(classes.index(row["label"]) + (at in flipped)) % len(classes)]
        (folder := scratch / "data" / row["split"] / label).mkdir(parents=True, exist_ok=True)
        shutil.copy(world / row["path"], folder)
    shutil.copy(world / "model.safetensors", scratch)
    settings = scratch / "audit" / "audit.toml"
    settings.write_text(settings.read_text().replace(str(world), str(scratch)))
    listed = bystander.open(settings.parent).collect()["wrong_labels"][:FIRST]
    first = table[table["path"].map(lambda path: Path(path).name).isin({Path(each["path"]).name for each in listed})]
    is_flipped = first.index.isin(flipped)
    return {"flipped": len(flipped), "found": is_flipped.sum(), "only unusual": first["unusual"][~is_flipped].sum()}


def main() -> None:
    measures = {each.__name__: each for each in (retraining, pool, wrong_labels)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("worlds", type=Path, nargs="+")
    options, rows = parser.parse_args(), {}
    for world in options.worlds:
        with tempfile.TemporaryDirectory() as scratch:
            rows[world.name] = measures[options.measure](world.resolve(), Path(scratch))
    table = pd.DataFrame(rows)
    print(table.assign(mean=table.mean(axis=1)).round(3).to_string())


if __name__ == "__main__":
    main()
