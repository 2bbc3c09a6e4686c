"""Six pairs with `person` in COCO: what a repair removes of the reliance, and at what cost in AP.

Each pair has about 25 photos that no repair was chosen on, which is too few for the gate. So the figures are given on
those, and on all the unseen photos, a third of which had a part in choosing the strength.
"""

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score

from bystander.data.exposure import Exposure
from bystander.edits.fills import BLURRED
from bystander.findings.measurement import Meter
from bystander.loading.model import LoadedModel
from bystander.loading.other_model import with_weights
from bystander.patterns.survey import PairTest
from common import arguments, coco_data, loaded, trained_audit

MAINS = ("tennis racket", "skateboard", "baseball glove", "skis", "tie", "sports ball")


def figures(model: LoadedModel, exposure: Exposure) -> pd.DataFrame:
    """Under the gate's own fill, which no repair trains on."""
    meter, rows = Meter(model), {}
    scores = model.outputs.answers(meter.logits).score
    for main in MAINS:
        (measured,) = meter.edits_for(PairTest(main, "person", "hide"), exposure.scoring, [BLURRED])
        column = model.outputs.classes.index(main)
        for name, photos in (("all unseen", exposure.scoring), ("not chosen on", exposure.judging)):
            effects = measured.effects.part(photos[measured.photos])
            rows[name, main] = {
                "AP": average_precision_score(model.labels[photos, column], scores[photos, column]),
                "lost": effects.test_flips[effects.detected].mean(),
                "shift": np.mean(effects.shifts),
            }
    return pd.DataFrame.from_dict(rows, orient="index").groupby(level=0).mean().round(3)


def main() -> None:
    options = arguments(__doc__).parse_args()
    audit = trained_audit(options.audit, coco_data(options.data))
    if audit.latest_scan() is None:
        audit.scan()
    for name in MAINS:
        audit.label(name, "person", "spurious")
    with loaded(audit) as model:
        print(f"Before\n{figures(model, model.exposure)}", flush=True)
    audit.mitigate()
    repair = audit.repairs()[0]
    for pattern in repair.summary.patterns:
        print(f"{pattern.main}: {pattern.strategy}, {pattern.conclusion}")
    with loaded(audit) as model:
        print(f"After\n{figures(with_weights(model, repair.weights), model.exposure)}")


if __name__ == "__main__":
    main()
