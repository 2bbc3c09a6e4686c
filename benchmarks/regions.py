"""List a finished scan's findings, and score each region that is one against a column of DATA's truth.csv."""

from pathlib import Path

import pandas as pd

import bystander
from common import arguments, report

if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--column", help="of truth.csv, with 0 and 1")
    options = parser.parse_args()
    audit = bystander.open(options.audit)
    findings, made, scores = audit.patterns().query("significant"), audit.results.made_masks(), {}
    if options.column:
        truth = pd.read_csv(options.data / "truth.csv")
        showing = {Path(name).name for name in truth["image"][truth[options.column] == 1]}
        for name in set(findings["spurious"]) & set(made):
            found = {Path(each).name for each in made[name].photos.loc[made[name].of(name)["photo"], "name"]}
            hits = len(found & showing)
            scores[name] = {"recall": round(hits / len(showing), 2), "precision": round(hits / len(found), 2)}
    report(findings=[f"{row.main}: {row.spurious} {row.shift:.2f}" for row in findings.itertuples()], scores=scores)
