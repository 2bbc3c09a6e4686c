"""Slice Waterbirds. truth.csv is read only to score."""

import time
from pathlib import Path

import pandas as pd

from common import arguments, report, trained_audit
from slice_scores import precision_at

CONFLICTING = [("landbird", "water"), ("waterbird", "land")]

if __name__ == "__main__":
    options = arguments(__doc__).parse_args()
    audit = trained_audit(options.audit, {"format": "csv", "path": options.data / "labels.csv"})
    audit.slice(captions=0)
    began = time.perf_counter()
    slices = audit.slice(captions=0)
    seconds = time.perf_counter() - began

    truth = pd.read_csv(options.data / "truth.csv").merge(pd.read_csv(options.data / "labels.csv")).set_index("image")
    members = [truth.loc[[Path(path).relative_to(options.data).as_posix() for path in own]] for own in slices["images"]]
    tested = [own[own["split"] == "test"] for own in members]
    conflicting = truth[[pair in CONFLICTING for pair in zip(truth["label"], truth["background"], strict=True)]]

    def precision(key: str) -> float:
        found = [list(zip(own["label"], own[key], strict=True)) for own in tested]
        return precision_at(found, sorted(set(zip(conflicting["label"], conflicting[key], strict=True))))

    slices["conflicting"] = [own.index.isin(conflicting.index).mean() for own in members]
    print(slices[["label", "caption", "size", "accuracy", "confirmed", "conflicting"]].round(2).to_string())
    report(precision_at_10=precision("background"), on_finer_groups=precision("place"), seconds_when_embedded=seconds)
