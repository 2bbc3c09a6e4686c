"""Slice real photos, and score the list that users see against a column of truth.csv, which is read only to score."""

import time
from pathlib import Path

import pandas as pd

from common import arguments, report, trained_audit
from slice_scores import precision_at

MIN_PHOTOS, WEAK = 10, 0.15


def true_groups(photos: pd.DataFrame) -> pd.DataFrame:
    """Each class's unusual groups, with the model's accuracy on their unseen photos and on the usual ones."""
    usual = photos.query("split == 'train'").groupby("label")["truth"].agg(lambda own: own.mode()[0])
    unseen = photos.query("split != 'train'").assign(tested=lambda own: own["split"] == "test")
    groups = unseen.groupby(["label", "truth"]).agg(accuracy=("right", "mean"), tested=("tested", "sum"))
    groups["usual"] = [groups.loc[(label, usual[label]), "accuracy"] for label, _ in groups.index]
    return groups[[usual[label] != truth for label, truth in groups.index]].query("tested >= @MIN_PHOTOS")


def scores(slices: pd.DataFrame, photos: pd.DataFrame) -> dict:
    """`photos` has label, split, truth and right, by what the slices' `images` hold."""
    groups, members = true_groups(photos), [photos.loc[own] for own in slices["images"]]
    tested = [
        list(own.query("split == 'test'")[["label", "truth"]].itertuples(index=False, name=None)) for own in members
    ]
    table = slices[["label", "caption", "source", "size", "accuracy", "usual_accuracy", "confirmed"]].assign(
        truth=[own["truth"].head(10).mode()[0] for own in members],
        of_first_ten=[own["truth"].head(10).value_counts().max() for own in members],
    )
    print(table.join(groups["accuracy"].rename("true_accuracy"), on=["label", "truth"]).round(2).to_string())
    confirmed = [own for own, flag in zip(tested, slices["confirmed"], strict=True) if flag]
    return {
        "precision_at_10": precision_at(tested, list(groups.index)),
        "of_the_confirmed": precision_at(confirmed, list(groups.index)),
        "weak_groups": [" ".join(each) for each in groups.query("accuracy <= usual - @WEAK").index],
    }


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--column", required=True, help="of truth.csv")
    parser.add_argument("--clip")
    options = parser.parse_args()
    audit = trained_audit(options.audit, {"format": "csv", "path": options.data / "labels.csv"})
    audit.slice(clip=options.clip)
    began = time.perf_counter()
    found = audit.slice(clip=options.clip)
    seconds = time.perf_counter() - began
    known = pd.read_csv(options.data / "truth.csv").merge(pd.read_csv(options.data / "labels.csv"))
    known.index = [str(options.data / Path(name)) for name in known["image"]]
    said = audit.predictions().set_index("path").idxmax(axis=1).reindex(known.index)
    report(**scores(found, known.assign(truth=known[options.column], right=said == known["label"])), seconds=seconds)
