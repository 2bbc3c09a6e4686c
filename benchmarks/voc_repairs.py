"""Repairs of 11 natural pairs of Pascal VOC, against plain retraining from nothing: ours, and its rivals."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from baselines import Baselines, best_of
from bystander.audit import Audit
from bystander.edits.fills import GREY_FILL, INPAINTED
from bystander.findings.targets import Target, pair_target
from bystander.loading.model import LoadedModel
from bystander.models.linear import LinearFit, fit_linear
from bystander.repair.augmenting import Augmenter, plan_of, sources_of
from bystander.repair.fitting import Fitter
from bystander.repair.head_parts import HeadPart, head_parts
from bystander.repair.plans import Move, four_splits, has_main
from bystander.repair.problem import Edited, Pattern, Problem
from bystander.repair.recipes import Recipe
from common import arguments, searching, trained_audit
from repairing import SEEDS, auto, measures_of, redrawn, repaired_rows

NATURAL = [
    *((main, "person") for main in ("diningtable", "bottle", "bicycle", "horse", "motorbike")),
    *((main, "diningtable") for main in ("bottle", "chair")),
    *((main, "sofa") for main in ("chair", "dog", "pottedplant")),
    ("car", "bus"),
]
SHOWN = ["balanced_ap", "hallucination_gap", "recall_gap", "ap"]
NAMED = ("leave", "adjust", "reweight", "spire-r")
EDITED_PER_SPLIT = 200
HIDING_MAIN = (Move("both", "just_spurious"), Move("just_main", "neither"))
QCEC = {
    Move("both", "just_main"): 0.5,
    Move("both", "just_spurious"): 0.5,
    Move("just_main", "neither"): 1.0,
    Move("just_spurious", "neither"): 1.0,
}


def edits_of(model: LoadedModel, target: Target, moves: Iterable[Move], fill: str = GREY_FILL) -> dict[Move, Edited]:
    train = model.exposure.fitting
    augmenter = Augmenter.of(model, target, train, fill)
    made = {move: augmenter.pictures(move, sources_of(target, move, train), EDITED_PER_SPLIT) for move in moves}
    return {
        move: Edited(np.array(list(pictures)), model.features.of(list(pictures.values())))
        for move, pictures in made.items()
        if pictures
    }


def with_edits(part: HeadPart, moves: Iterable[Move]) -> Problem:
    """Those of SPIRE's plan, and of these moves."""
    model, problem = part.model, part.fitter.problem
    patterns = [
        replace(pattern, edits=edits_of(model, target, [*moves, *plan_of(target, part.photos.train).probabilities]))
        for target, pattern in zip(part.distinct, problem.patterns, strict=True)
    ]
    return replace(problem, patterns=patterns)


def main_inpainted(part: HeadPart) -> Edited:
    edits = edits_of(part.model, part.targets[0], HIDING_MAIN, INPAINTED).values()
    return Edited(np.concatenate([each.sources for each in edits]), np.vstack([each.features for each in edits]))


def qcec(problem: Problem, pattern: Pattern, train: np.ndarray, penalty: float) -> LinearFit:
    """With the same grey edits as SPIRE, where its authors in-paint."""
    parts = [(problem.features[train], problem.classes[train], np.ones(train.sum()))]
    for move, probability in QCEC.items():
        if move in pattern.edits and (count := (kept := train[pattern.edits[move].sources]).sum()):
            weight = probability * getattr(problem.counts(pattern, train), move.source) / count
            parts.append(
                (pattern.edits[move].features[kept], np.full(count, has_main(move.target)), np.full(count, weight))
            )
    features, classes, weights = map(np.concatenate, zip(*parts, strict=True))
    return fit_linear(features, problem.targets(classes), problem.task, penalty, weights)


def feature_split(problem: Problem, pattern: Pattern, train: np.ndarray, penalty: float) -> LinearFit:
    """On the head alone, where its authors train all layers."""
    features, classes = problem.features[train].copy(), problem.classes[train]
    splits = four_splits(classes == 1, pattern.present[train])
    rare, common = sorted((splits["both"], splits["just_main"]), key=np.sum)
    features[rare, 256:] = features[:, 256:].mean(axis=0)
    weights = np.where(rare, max(3, np.sqrt(common.sum() / max(rare.sum(), 1))), 1)
    return fit_linear(features, problem.targets(classes), problem.task, penalty, weights)


def through_the_commands(audit: Audit, parts: list[HeadPart]) -> pd.DataFrame:
    """One default repair of all the pairs, scored in float32 on the photos that it keeps for that."""
    model, judging, rows = parts[0].model, parts[0].model.exposure.judging, []
    features = model.features.of(model.data.originals(judging), exact=True)
    for part in parts:
        problem = part.fitter.problem
        fits = {
            "plain": Baselines(problem, part.photos.train).plain,
            "leave": part.fitter.own,
            "mitigate": repaired_rows(audit, model, part.rows),
        }
        rows += [
            {"method": method, "seed": 0} | measures_of(problem, pattern, fit.logits(features), judging)
            for method, fit in fits.items()
            for pattern in problem.patterns
        ]
    return pd.DataFrame(rows)


def balanced_ap(problem: Problem, chosen: np.ndarray, fit: LinearFit) -> float:
    """Ordinary AP stands in where a split is empty."""
    logits = fit.logits(problem.features[chosen])
    measured = [measures_of(problem, pattern, logits, chosen) for pattern in problem.patterns]
    return np.mean([np.nan_to_num(each["balanced_ap"], nan=each["ap"]) for each in measured])


def beside_rivals(part: HeadPart, seeds: int, grey_edits: bool) -> pd.DataFrame:
    """Each seed draws other folds, and the third of the unseen photos that settings are chosen on. The rest score."""
    problem = with_edits(part, QCEC) if grey_edits else part.fitter.problem
    train, unseen, rows = part.photos.train, part.model.exposure.scoring, []
    named, for_pair = (
        ((*NAMED, "spire"), {"FS": feature_split, "QCEC": qcec}) if grey_edits else (NAMED, {"FS": feature_split})
    )
    whole, baselines = Fitter(problem, part.fitter.start, part.photos), Baselines(problem, train)
    settings = {
        "plain": [baselines.plain],
        "GS": list(baselines.gs(main_inpainted(part))),
        "JTT": list(baselines.jtt()),
        "GroupDRO": list(baselines.group_dro()),
    }
    for seed in range(seeds):
        rng = np.random.default_rng(seed)
        choosing = unseen & (rng.random(problem.groups.max() + 1) < 1 / 3)[problem.groups]
        fitter, judging = redrawn(whole, replace(part.photos, choosing=choosing), rng), unseen & ~choosing
        fits = best_of(settings | {"AFR": list(baselines.afr(rng))}, partial(balanced_ap, problem, choosing))
        fits |= {name: fitter.fit(Recipe.parse(name)) for name in named}
        fits["auto"] = fitter.fit(auto(fitter))
        for pattern in problem.patterns:
            fits |= {method: fit(problem, pattern, train, baselines.penalty) for method, fit in for_pair.items()}
            rows += [
                {"method": method, "seed": seed}
                | measures_of(problem, pattern, fit.logits(problem.features[judging]), judging)
                for method, fit in fits.items()
            ]
    return pd.DataFrame(rows)


def gains(table: pd.DataFrame, columns: list[str], keys: tuple[str, ...] = ()) -> pd.DataFrame:
    """Mean and spread over seeds of the gain on plain retraining, averaged over pairs."""
    means = table.groupby(["method", *keys, "seed"])[columns].mean()
    print("Plain retraining:", means.loc["plain"].groupby([*keys] or (lambda _: "")).mean().round(2), sep="\n")
    gained = (means - means.loc["plain"]).drop("plain", level="method")
    return gained.groupby(["method", *keys]).agg(["mean", "std"]).round(2)


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--seeds", type=int, default=SEEDS, help="for the rivals; with 0, only the commands run")
    parser.add_argument("--no-grey-edits", action="store_true", help="leave out SPIRE and QCEC, which take longest")
    options = parser.parse_args()
    audit = trained_audit(options.audit, {"format": "voc", "path": options.data})
    for pair in NATURAL:
        audit.label(*pair, "spurious")
    repaired = audit.mitigate().query("model == 'after'")
    print(repaired[["main", "spurious", "strategy", "conclusion"]].to_string(index=False))
    print("The gate:", audit.repairs()[0].summary.check.result)
    with searching(audit) as search:
        model = search.model
        parts = head_parts(model, [pair_target(search, *pair) for pair in NATURAL])
        print(gains(through_the_commands(audit, parts), SHOWN).xs("mean", axis=1, level=1).to_string(), flush=True)
        if options.seeds:
            tables = [beside_rivals(part, options.seeds, not options.no_grey_edits) for part in parts]
            print(gains(pd.concat(tables), SHOWN).to_string())
