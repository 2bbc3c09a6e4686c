"""Repair Waterbirds from its top slice and from a typed concept. truth.csv is read only to score."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bystander.repair.choosing import Chooser
from bystander.repair.head_parts import head_parts
from bystander.repair.recipes import Recipe
from bystander.repair.targets import labelled_spurious, targets_of
from common import arguments, loaded, trained_audit

SEEDS = 5
WORDS = "water"

if __name__ == "__main__":
    options = arguments(__doc__).parse_args()
    audit = trained_audit(options.audit, {"format": "csv", "path": options.data / "labels.csv"})
    truth = pd.read_csv(options.data / "truth.csv", index_col="image")["background"]
    top = audit.slice(captions=0).iloc[0]
    audit.ask(WORDS)
    rows = []
    for source, slice_id in ((f"slice: {top.caption}", top.id), (f"words: {WORDS}", audit.keep(WORDS, "landbird"))):
        audit.label_slice(slice_id, "spurious")
        with loaded(audit) as model:
            (unit,) = head_parts(model, targets_of(model, labelled_spurious(model.work)), "grey")
            test, own = model.exposure.scoring, unit.chooser.fit(Recipe(leaves=True))
            names = [photo.sample.path.relative_to(options.data).as_posix() for photo in model.data.photos]
            groups = 2 * unit.problem.classes + (truth[names] == "water").to_numpy()
            mix = np.bincount(groups[unit.train]) / unit.train.sum()
            for seed in range(SEEDS):
                # Each seed leaves out a twentieth of the photos, and draws other folds.
                rng = np.random.default_rng(seed)
                kept, problem = rng.random(len(test)) < 0.95, replace(unit.problem, groups=rng.permutation(len(test)))
                chooser = Chooser(problem, own, unit.train & kept, unit.val & kept, unit.val)
                alone = Chooser(problem, own, unit.train & kept, np.zeros_like(kept))
                recipes = {
                    "auto": chooser.choose(unit.val & kept).recipe,
                    "auto, train alone": alone.choose(unit.val & kept).recipe,
                    **{
                        name: Recipe.parse(name)
                        for name in ("leave", "retrain", "retrain+val-only", "spire-r", "spire-r+val")
                    },
                }
                for name, recipe in recipes.items():
                    right = chooser.fit(recipe).logits(problem.features[test]).argmax(axis=1) == problem.classes[test]
                    by_group = np.bincount(groups[test], right) / np.bincount(groups[test])
                    rows.append((source, name, recipe.name, by_group.min(), by_group @ mix))
        audit.label_slice(slice_id, None)
    table = pd.DataFrame(rows, columns=["source", "method", "strategy", "worst_group", "on_training_mix"])
    print(
        table.groupby(["source", "method"])[["worst_group", "on_training_mix"]]
        .agg(["mean", "std"])
        .round(3)
        .to_string()
    )
    print(table[table["method"].str.startswith("auto")].value_counts(["source", "method", "strategy"]).to_string())
