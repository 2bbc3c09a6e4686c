"""Repairs of 6 pairs of Pascal VOC with a planted correlation, each as a two-class softmax."""

from dataclasses import replace

import numpy as np
import pandas as pd
import plotly.express as px

from baselines import Baselines
from bystander.findings.targets import pair_target
from bystander.repair.fitting import Fitter, Photos, Start
from bystander.repair.head_parts import HeadPart, head_parts
from bystander.repair.plans import ALL_MOVES, four_splits
from bystander.repair.problem import Problem
from bystander.repair.recipes import Recipe
from common import arguments, searching, trained_audit
from repairing import SEEDS, auto, measures_of
from voc_repairs import feature_split, gains, qcec, with_edits

MAINS = ("car", "chair", "bottle", "horse", "bicycle", "dog")
CORRELATIONS = (0.05, 0.25, 0.5, 0.75, 0.95)
PHOTOS_PER_CLASS = 155
NAMED = ("spire", "reweight", "adjust")


def as_softmax(part: HeadPart) -> Problem:
    problem = with_edits(part, ALL_MOVES)
    (pattern,) = problem.patterns
    pairs = replace(pattern.pairs, loadings=pattern.pairs.loadings * np.array([-1, 1], np.float32))
    return replace(problem, task="multiclass", patterns=[replace(pattern, pairs=pairs)])


def planted(problem: Problem, train: np.ndarray, p: float, rng: np.random.Generator) -> np.ndarray:
    """A training set with P(Main) = P(Spurious) = 0.5 and P(Main | Spurious) = p, from photos that have edits."""
    pattern, shares = problem.patterns[0], {"both": p, "just_main": 1 - p, "just_spurious": 1 - p, "neither": p}
    edited = np.isin(np.arange(len(train)), np.concatenate([each.sources for each in pattern.edits.values()]))
    pools = {
        name: np.flatnonzero(flags & train & edited)
        for name, flags in four_splits(problem.classes == 1, pattern.present).items()
    }
    size = min(PHOTOS_PER_CLASS, *(len(pools[name]) / share for name, share in shares.items()))
    drawn = [rng.permutation(pools[name])[: round(size * share)] for name, share in shares.items()]
    return np.isin(np.arange(len(train)), np.concatenate(drawn))


def trial(problem: Problem, photos: Photos, judging: np.ndarray) -> list[dict]:
    """The plain fit is the model to repair."""
    (pattern,), baselines = problem.patterns, Baselines(problem, photos.train)
    pattern = replace(pattern, pairs=pattern.pairs.part(photos.train[pattern.pairs.sources]))
    fitter = Fitter(replace(problem, patterns=[pattern]), Start(baselines.plain), photos)
    fits = {
        "plain": baselines.plain,
        "auto": fitter.fit(auto(fitter)),
        **{name: fitter.fit(Recipe.parse(name)) for name in NAMED},
        "QCEC": qcec(problem, pattern, photos.train, baselines.penalty),
        "FS": feature_split(problem, pattern, photos.train, baselines.penalty),
    }
    return [
        {"method": method} | measures_of(problem, pattern, fit.logits(problem.features[judging]), judging)
        for method, fit in fits.items()
    ]


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--seeds", type=int, default=SEEDS)
    parser.add_argument("--mains", nargs="+", default=MAINS, help="each is paired with person")
    options = parser.parse_args()
    audit, rows = trained_audit(options.audit, {"format": "voc", "path": options.data}), []
    with searching(audit) as search:
        model = search.model
        for part in head_parts(model, [pair_target(search, main, "person") for main in options.mains]):
            problem = as_softmax(part)
            for p, seed in ((p, seed) for p in CORRELATIONS for seed in range(options.seeds)):
                photos = replace(part.photos, train=planted(problem, part.photos.train, p, np.random.default_rng(seed)))
                rows += [row | {"p": p, "seed": seed} for row in trial(problem, photos, model.exposure.judging)]
    gained = gains(pd.DataFrame(rows), ["balanced_accuracy"], ("p",))["balanced_accuracy"]
    print(gained.unstack().to_string())
    labels = {"p": "P(Main | Spurious) in training", "mean": "Balanced accuracy gained on plain training, points"}
    figure = px.line(
        gained.reset_index(), x="p", y="mean", error_y="std", color="method", labels=labels, template="simple_white"
    )
    figure.write_html(options.audit / "controlled.html")
