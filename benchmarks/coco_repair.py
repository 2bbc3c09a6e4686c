"""Six pairs with `person` in a trained COCO audit: what a repair removes of the reliance, and at what cost in AP.

The figures are the gate's own, on unseen photos and under the blurred fill, which no repair trains on.
"""

import argparse
import time
from pathlib import Path

import pandas as pd

import bystander
from bystander.audit import Audit
from bystander.edits.fills import BLURRED

MAINS = ("tennis racket", "skateboard", "baseball glove", "skis", "tie", "sports ball")


def repair(audit: Audit, budget: float | None) -> pd.DataFrame:
    audit.mitigate(budget=budget)
    summary, rows = audit.repairs()[0].summary, {}
    for pattern in summary.patterns:
        check = summary.check_of(pattern)
        assert check
        before, after = (
            next(each for each in measured if (each.probe, each.fill) == ("hide", BLURRED))
            for measured in (check.audited, check.measured)
        )
        rows[pattern.main] = {
            "AP before": pattern.before.ap,
            "AP after": pattern.after.ap,
            "lost before": before.lost,
            "lost after": after.lost,
            "shift before": before.shift.value,
            "shift after": after.shift.value,
            "strategy": pattern.strategy,
            "conclusion": pattern.conclusion,
            "gate": check.result,
        }
    table = pd.DataFrame.from_dict(rows, orient="index")
    return pd.concat([table, table.mean(numeric_only=True).to_frame("mean").T])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("audit", type=Path, help="A copy of one that coco_patterns.py made. Verdicts are added to it.")
    audit = bystander.open(parser.parse_args().audit)
    for name in MAINS:
        audit.label(name, "person", "spurious")
    for budget in (None, 0.04):
        started = time.perf_counter()
        table = repair(audit, budget)
        print(f"\nBudget {budget or 'by default'}, in {time.perf_counter() - started:.0f} s")
        print(table.round(3).to_string(na_rep=""), flush=True)


if __name__ == "__main__":
    main()
