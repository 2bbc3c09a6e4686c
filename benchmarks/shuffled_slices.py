"""How often slicing confirms anything once the model's answers are shuffled within each class."""

from dataclasses import replace

import numpy as np

from bystander.slices import jobs
from bystander.slices.listing import find_slices
from common import arguments, report, trained_audit

RUNS = 20


def shuffled(pool, seed: int):
    rng, order = np.random.default_rng(seed), np.arange(len(pool.labels))
    for has in (*(pool.labels & pool.measured[:, None]).T, *(pool.labels & ~pool.measured[:, None]).T):
        order[has] = rng.permutation(order[has])
    return replace(pool, **{key: getattr(pool, key)[order] for key in ("detected", "scores", "amplified", "said")})


def with_shuffles(pool, *others):
    runs = [find_slices(shuffled(pool, seed), *others).slices for seed in range(RUNS)]
    report(runs=RUNS, confirming_anything=sum(any(each.confirmed for each in run) for run in runs))
    return find_slices(pool, *others)


if __name__ == "__main__":
    options = arguments(__doc__).parse_args()
    jobs.find_slices = with_shuffles
    trained_audit(options.audit, {"format": "csv", "path": options.data / "labels.csv"}).slice()
