"""Audits without annotations: stickers by colour, tennis by name, and Waterbirds' backgrounds."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from baselines import Baselines
from bystander.edits.edit import Picture
from bystander.edits.fills import INPAINTED
from bystander.findings.sources import Search
from bystander.findings.targets import pair_target
from bystander.repair.augmenting import Augmenter, sources_of
from bystander.repair.fitting import Fitter, Photos, Start
from bystander.repair.head_parts import head_parts
from bystander.repair.plans import Move
from bystander.repair.recipes import Recipe
from common import arguments, audit_of, coco_data, report, searching, trained_audit
from repairing import measures_of

SHOWN = ["main", "spurious", "probe", "images", "flip_rate", "control_rate", "direction", "significant"]
FOLDS = 5


def isic(data: Path, folder: Path, picked: list[int]) -> None:
    audit = trained_audit(folder, {"format": "csv", "path": data / "labels.csv"})
    if not picked:
        colours = audit.colours()
        for group in colours.summary.names:
            colours.sheet(group).save(folder / f"colours-{group}.png")
        return print(f"Look at {folder}/colours-*.png, and run again with --pick for each group that shows stickers.")
    audit.paint("sticker", picked)
    masks, truth = (
        audit.results.made_masks()["sticker"],
        pd.read_csv(data / "truth.csv", index_col="image")["sticker"] == 1,
    )
    found = truth.index.isin("images/" + masks.photos.loc[masks.table["photo"].unique(), "name"])
    report(recall=found[truth].mean(), precision=truth[found].mean())
    print(audit.scan()[SHOWN].round(2).to_string())
    with searching(audit) as search:
        print(sticker_repair(search).groupby("model").agg(["mean", "std"]).round(3).to_string())


def sticker_repair(search: Search) -> pd.DataFrame:
    """Cross-validated, since the test split alone has only some 70 malignant lesions. Each seed draws other folds."""
    model, target, rows = search.model, pair_target(search, "malignant", "sticker"), []
    (part,) = head_parts(model, [target], {target.main: Recipe.parse("spire")})
    everything, move = np.ones(len(model.data.photos), bool), Move("just_main", "both")
    made = Augmenter.of(model, target, ~part.photos.train, INPAINTED).pictures(
        move, sources_of(target, move, everything), 1000
    )
    pasted = {at: Picture(each.photo, replace(each.edit, blended=True)) for at, each in made.items()}
    with_sticker, sources = model.features.of(list(pasted.values())), np.array(list(pasted))
    problem, main = part.fitter.problem, part.fitter.problem.patterns[0].main
    for seed in range(5):
        folds = np.where(part.photos.train, np.random.default_rng(seed).integers(FOLDS, size=len(everything)), 0)
        found = {
            name: {"plain": np.zeros((len(folds), 2)), "pasted": np.zeros((len(sources), 2))}
            for name in ("retrain", "spire")
        }
        for fold in range(FOLDS):
            train = part.photos.train & (folds != fold)
            # The audited head has seen this fold, so one that has not stands in for it.
            fitter = Fitter(problem, Start(Baselines(problem, train).plain), Photos(train, ~everything, ~everything))
            for name, own in found.items():
                fit = fitter.fit(Recipe.parse(name))
                own["plain"][folds == fold] = fit.logits(problem.features[folds == fold])
                own["pasted"][folds[sources] == fold] = fit.logits(with_sticker[folds[sources] == fold])
        for name, own in found.items():
            ap = measures_of(problem, problem.patterns[0], own["plain"], everything)["ap"] / 100
            recalls = [(each.argmax(axis=1) == main).mean() for each in (own["plain"][sources], own["pasted"])]
            rows.append((name, ap, *recalls, recalls[0] - recalls[1]))
    return pd.DataFrame(rows, columns=["model", "ap", "recall", "recall_with_sticker", "cost"])


def tennis(data: Path, folder: Path) -> None:
    annotated = trained_audit(folder, coco_data(data))
    rows = []
    for split in ("train", "test"):
        document = json.loads((data / "annotations" / f"instances_{split}.json").read_text())
        racket = next(each["id"] for each in document["categories"] if each["name"] == "tennis racket")
        shown = {each["image_id"] for each in document["annotations"] if each["category_id"] == racket}
        rows += [(each["file_name"], "tennis racket", split) for each in document["images"] if each["id"] in shown]
    model = annotated.config.model.model_dump(mode="json", exclude_defaults=True)
    withheld = audit_of(folder / "withheld", {"format": "csv", "path": "labels.csv", "images": data / "images"}, model)
    pd.DataFrame(rows, columns=["image", "label", "split"]).to_csv(withheld.path / "labels.csv", index=False)
    withheld.find("person, tennis racket")
    both = pd.concat({"annotated": annotated.scan(), "typed": withheld.scan()})
    print(
        both.query("main == 'tennis racket' and spurious == 'person' and probe == 'hide'")[SHOWN].round(2).to_string()
    )


def waterbirds(data: Path, folder: Path) -> None:
    audit = trained_audit(folder, {"format": "csv", "path": data / "labels.csv"})
    print(audit.find("bird", limit=250, subject=True).to_string())
    print(audit.scan()[SHOWN].round(2).to_string())


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--set", choices=["isic", "tennis", "waterbirds"], required=True, dest="name")
    parser.add_argument("--pick", type=int, action="append", default=[], help="a colour group that shows stickers")
    options = parser.parse_args()
    places = options.data, options.audit.resolve()
    isic(*places, options.pick) if options.name == "isic" else {"tennis": tennis, "waterbirds": waterbirds}[
        options.name
    ](*places)
