"""What a pass costs the host, less decoding, rendering and the model: planning, keys, the cache and the sums."""

import shutil
import time

import numpy as np

from bystander.edits import layout
from bystander.inference import processes
from bystander.patterns.results import outcome_table
from bystander.patterns.rounds import run_whole
from bystander.patterns.selection import Selection
from common import arguments, coco_data, loaded, report, trained_audit

PHOTOS_OF_A_PAIR = 40


def milliseconds_a_pass(audit, workers: int) -> float:
    """Every pair gets its edits and controls. The features are zeros, and go to a cache that is thrown away."""
    processes.PROCESSES = workers
    layout._placed.cache_clear()
    with loaded(audit) as model:
        logits, width = model.original_logits(), model.classifier.head.weight.shape[1]
        selection = Selection.of(model, model.outputs.answers(logits), background=False)
        trials = [selection.trials(test) for test in selection.tests() if not selection.obstacle(test)]
        kept, scratch = audit.path / "cache", audit.path / "kept-cache"
        kept.rename(scratch)
        try:
            model.features.engine.features = lambda pictures, *_: iter([np.zeros((len(pictures), width), np.float32)])
            before, began = model.features.passes, time.perf_counter()
            tallies = run_whole(model, logits, trials, np.ones(len(logits), bool), PHOTOS_OF_A_PAIR)
            outcome_table([outcome for tally in tallies for outcome in tally.outcomes])
            return 1000 * (time.perf_counter() - began) / (model.features.passes - before)
        finally:
            shutil.rmtree(kept, ignore_errors=True)
            scratch.rename(kept)


if __name__ == "__main__":
    options = arguments(__doc__).parse_args()
    opened = trained_audit(options.audit, coco_data(options.data))
    one, two = (milliseconds_a_pass(opened, workers) for workers in (0, 2))
    report(milliseconds_a_pass=one, with_two_processes=two, gain=one / two)
