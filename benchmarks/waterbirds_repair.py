"""Repair Waterbirds from its top slice and from a typed concept. truth.csv is read only to score."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from baselines import Baselines, best_of
from bystander.audit import Audit
from bystander.findings.targets import targets_of
from bystander.loading.model import LoadedModel
from bystander.models.linear import LinearFit
from bystander.repair.fitting import Fitter, Photos
from bystander.repair.head_parts import HeadPart, head_parts
from bystander.repair.problem import Problem
from bystander.repair.recipes import Recipe
from bystander.slices.jobs import attribute_finder
from common import arguments, job_context, loaded, trained_audit
from repairing import SEEDS, auto, measures_of, redrawn, repaired_rows

WORDS = "water"
BUDGETS = (0.05, 0.1)
NAMED = ("leave", "retrain+val-only", "balance+val-only", "spire-r")
KEPT_OF_VAL = 0.95


def scores(part: HeadPart, on_water: np.ndarray, fit: LinearFit) -> dict[str, float]:
    """On test, by the true groups."""
    problem, test = part.fitter.problem, part.model.exposure.judging
    groups, is_right = 2 * problem.classes + on_water, fit.logits(problem.features).argmax(axis=1) == problem.classes
    by_group = np.bincount(groups[test], is_right[test]) / np.bincount(groups[test])
    mix = np.bincount(groups[part.photos.train]) / part.photos.train.sum()
    return {"worst_group": by_group.min(), "on_training_mix": by_group @ mix}


def worst_estimated_group(problem: Problem, val: np.ndarray, fit: LinearFit) -> float:
    return measures_of(problem, problem.patterns[0], fit.logits(problem.features[val]), val)["worst_accuracy"]


def part_of(audit: Audit, model: LoadedModel) -> HeadPart:
    with job_context(audit) as context:
        (verdict,) = context.folder.verdicts.labelled_spurious()
        (part,) = head_parts(model, targets_of(model, verdict, attribute_finder(context, model)))
    return part


def through_the_commands(audit: Audit, part: HeadPart, on_water: np.ndarray) -> pd.DataFrame:
    rows = []
    for budget in BUDGETS:
        audit.mitigate(budget=budget)
        repair = audit.repairs()[0]
        (pattern,) = repair.patterns
        print(f"At {budget}: {pattern.why} {pattern.reason}", flush=True)
        rows.append(
            {"budget": budget, "strategy": pattern.strategy}
            | scores(part, on_water, repaired_rows(audit, part.model, part.rows))
            | {"printed_before": pattern.training_mix.before, "printed_after": pattern.training_mix.after}
            | {"conclusion": pattern.conclusion, "check": repair.summary.check.result}
        )
    return pd.DataFrame(rows)


def beside_rivals(audit: Audit, part: HeadPart, on_water: np.ndarray, seeds: int) -> pd.DataFrame:
    """The rivals get the groups that Bystander estimates. Each seed draws other folds, and leaves out some of val."""
    problem, train, rows = part.fitter.problem, part.photos.train, []
    baselines = Baselines(problem, train)
    settings = {"JTT": list(baselines.jtt()), "GroupDRO": list(baselines.group_dro())}
    for seed in range(seeds):
        rng = np.random.default_rng(seed)
        val = part.photos.val & (rng.random(len(train)) < KEPT_OF_VAL)
        fitter = redrawn(part.fitter, Photos(train, val, val), rng)
        train_alone = Fitter(fitter.problem, fitter.own, replace(fitter.photos, val=np.zeros_like(val)))
        ours = {name: (fitter, Recipe.parse(name)) for name in NAMED}
        ours |= {f"auto at {budget}": (fitter, auto(audit, fitter, budget)) for budget in BUDGETS}
        ours[f"auto at {BUDGETS[-1]}, train alone"] = train_alone, auto(audit, train_alone, BUDGETS[-1])
        for method, (used, recipe) in ours.items():
            rows.append({"method": method, "strategy": recipe.name} | scores(part, on_water, used.fit(recipe)))
        rivals = best_of(settings | {"AFR": list(baselines.afr(rng))}, partial(worst_estimated_group, problem, val))
        rows += [{"method": method} | scores(part, on_water, fit) for method, fit in rivals.items()]
    return pd.DataFrame(rows)


def show(audit: Audit, model: LoadedModel, on_water: np.ndarray, seeds: int) -> None:
    part = part_of(audit, model)
    print(through_the_commands(audit, part, on_water).round(3).to_string(), flush=True)
    if seeds:
        table = beside_rivals(audit, part, on_water, seeds)
        print(table.groupby("method")[["worst_group", "on_training_mix"]].agg(["mean", "std"]).round(3).to_string())
        print(table[table["method"].str.startswith("auto")].value_counts(["method", "strategy"]).to_string())


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--seeds", type=int, default=SEEDS, help="for the rivals; with 0, only the commands run")
    options = parser.parse_args()
    audit = trained_audit(options.audit, {"format": "csv", "path": options.data / "labels.csv"})
    truth = pd.read_csv(options.data / "truth.csv", index_col="image")["background"]
    top = audit.slice(captions=0).iloc[0]
    audit.ask(WORDS)
    with loaded(audit) as model:
        names = [photo.sample.path.relative_to(options.data).as_posix() for photo in model.data.photos]
        for source, slice_id in ((f"the slice {top.caption!r}", top.id), (repr(WORDS), audit.keep(WORDS, "landbird"))):
            print(f"\nFrom {source}", flush=True)
            audit.label_slice(slice_id, "spurious")
            try:
                show(audit, model, (truth[names] == "water").to_numpy(), options.seeds)
            finally:
                audit.label_slice(slice_id, None)
