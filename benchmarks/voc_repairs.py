"""Repairs on Pascal VOC against the retrain-only control: 11 natural pairs, and 6 with a planted correlation."""

from dataclasses import replace

import numpy as np
import pandas as pd
import plotly.express as px

from bystander.loading.model import LoadedModel
from bystander.models.linear import LinearFit, choose_penalty, fit_linear
from bystander.repair.choosing import Chooser
from bystander.repair.metrics import MainAnswers, main_answers, measures
from bystander.repair.plans import ALL_MOVES, Move, four_splits, has_main
from bystander.repair.recipes import Recipe
from bystander.repair.retraining import Edited, Pattern, Problem, keep_operating_point
from bystander.repair.targets import pair_target
from common import arguments, loaded, trained_audit

NATURAL = [
    *((main, "person") for main in ("diningtable", "bottle", "bicycle", "horse", "motorbike")),
    *((main, "diningtable") for main in ("bottle", "chair")),
    *((main, "sofa") for main in ("chair", "dog", "pottedplant")),
    ("car", "bus"),
]
CONTROLLED = [(main, "person") for main in ("car", "chair", "bottle", "horse", "bicycle", "dog")]
CORRELATIONS = (0.05, 0.25, 0.5, 0.75, 0.95)
PHOTOS_PER_CLASS = 155
EDITED_PER_SPLIT = 200
SEEDS = 5
RIVALS = ("spire", "reweight", "adjust", "spire-r")
QCEC = {
    Move("both", "just_main"): 0.5,
    Move("both", "just_spurious"): 0.5,
    Move("just_main", "neither"): 1.0,
    Move("just_spurious", "neither"): 1.0,
}


def problem_of(model: LoadedModel, features: np.ndarray, pair: tuple[str, str], moves: list[Move]) -> Problem:
    target, train = pair_target(model, *pair), model.exposure.fitting
    augmenter, edits = target.augmenter(model, train, "grey"), {}
    for move in {*moves, *target.plan(train).probabilities}:
        if made := augmenter.pictures(move, target.sources(move, train), EDITED_PER_SPLIT):
            edits[move] = Edited(np.array(list(made)), model.features.of(list(made.values())))
    pattern = Pattern(1, target.present, True, edits)
    return Problem("multilabel", features, target.has_main.astype(int), 2, [pattern], model.data.groups)


def qcec(problem: Problem, train: np.ndarray, penalty: float) -> LinearFit:
    """With the same grey edits as SPIRE, where its authors in-paint."""
    pattern = problem.patterns[0]
    parts = [(problem.features[train], problem.classes[train], np.ones(train.sum()))]
    for move, probability in QCEC.items():
        if move in pattern.edits and (count := (kept := train[pattern.edits[move].sources]).sum()):
            weight = probability * getattr(problem.counts(pattern, train), move.source) / count
            parts.append(
                (pattern.edits[move].features[kept], np.full(count, has_main(move.target)), np.full(count, weight))
            )
    features, classes, weights = map(np.concatenate, zip(*parts, strict=True))
    return fit_linear(features, problem.targets(classes), problem.task, penalty, weights)


def feature_split(problem: Problem, train: np.ndarray, penalty: float) -> LinearFit:
    """On the head alone, where its authors train all layers."""
    features, classes = problem.features[train].copy(), problem.classes[train]
    splits = four_splits(classes == 1, problem.patterns[0].present[train])
    rare, common = sorted((splits["both"], splits["just_main"]), key=np.sum)
    features[rare, 256:] = features[:, 256:].mean(axis=0)
    weights = np.where(rare, max(3, np.sqrt(common.sum() / max(rare.sum(), 1))), 1)
    return fit_linear(features, problem.targets(classes), problem.task, penalty, weights)


def trial(problem: Problem, train: np.ndarray, unseen: np.ndarray, rng: np.random.Generator) -> list[dict]:
    """Each method's measures less the control's. `auto` chooses on one half and is scored on the other, and back."""
    features, classes = problem.features, problem.classes
    penalty = choose_penalty(features[train], problem.targets(classes[train]), problem.task, problem.groups[train])
    control = fit_linear(features[train], problem.targets(classes[train]), problem.task, penalty)
    chooser, half = Chooser(problem, control, train, np.zeros_like(train)), rng.random(len(train)) < 0.5

    def logits(fit: LinearFit) -> np.ndarray:
        if problem.task == "multilabel":
            fit = keep_operating_point(fit, features[train], [classes[train].sum()], 0.5)
        return fit.logits(features[unseen])

    first, second = (chooser.choose(unseen & flags).recipe for flags in (half, ~half))
    found = {
        "control": logits(control),
        "auto": np.where(half[unseen, None], logits(chooser.fit(second)), logits(chooser.fit(first))),
        **{name: logits(chooser.fit(Recipe.parse(name))) for name in RIVALS},
        "QCEC": logits(qcec(problem, train, penalty)),
        "FS": logits(feature_split(problem, train, penalty)),
    }
    said: dict[str, MainAnswers] = {name: main_answers(own, 1, classes[unseen]) for name, own in found.items()}
    present = problem.patterns[0].present[unseen]
    return [
        {"method": name} | {key: 100 * value[0] for key, value in measures(own, classes[unseen] == 1, present).items()}
        for name, own in said.items()
    ]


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


def summary(table: pd.DataFrame, keys: list[str], columns: list[str]) -> pd.DataFrame:
    """Mean and spread over seeds of the gain on the control, averaged over pairs."""
    means = table.groupby(["method", *keys, "seed"])[columns].mean()
    print("control:", means.loc["control"].groupby([*keys] or (lambda _: "")).mean().round(1), sep="\n")
    return (
        (means - means.loc["control"])
        .drop("control", level="method")
        .groupby(["method", *keys])
        .agg(["mean", "std"])
        .round(2)
    )


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--only", choices=["natural", "controlled"])
    options = parser.parse_args()
    with loaded(trained_audit(options.audit, {"format": "voc", "path": options.data})) as model:
        features, train, unseen = (
            model.features.of(model.data.originals()),
            model.exposure.fitting,
            model.exposure.scoring,
        )
        if options.only != "controlled":
            rows = []
            for pair in NATURAL:
                problem = problem_of(model, features, pair, list(QCEC))
                for seed in range(SEEDS):
                    rng = np.random.default_rng(seed)
                    rows += [
                        row | {"seed": seed}
                        for row in trial(problem, train & (rng.random(len(train)) < 0.95), unseen, rng)
                    ]
            print(summary(pd.DataFrame(rows), [], ["balanced_ap", "hallucination_gap", "recall_gap", "ap"]).to_string())
        if options.only != "natural":
            rows = []
            for pair in CONTROLLED:
                problem = replace(problem_of(model, features, pair, ALL_MOVES), task="multiclass")
                for p, seed in ((p, seed) for p in CORRELATIONS for seed in range(SEEDS)):
                    rng = np.random.default_rng(seed)
                    rows += [
                        row | {"p": p, "seed": seed}
                        for row in trial(problem, planted(problem, train, p, rng), unseen, rng)
                    ]
            gains = summary(pd.DataFrame(rows), ["p"], ["balanced_accuracy"])["balanced_accuracy"]
            print(gains.unstack().to_string())
            labels = {"p": "P(Main | Spurious) in training", "mean": "Balanced accuracy gained on the control, points"}
            figure = px.line(
                gains.reset_index(),
                x="p",
                y="mean",
                error_y="std",
                color="method",
                labels=labels,
                template="simple_white",
            )
            figure.write_html(options.audit / "controlled.html")
