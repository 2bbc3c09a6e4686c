"""Repairing all that is labelled spurious."""

import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bystander.config import DataConfig
from bystander.data.formats.readers import read_dataset
from bystander.data.formats.recognise import recognise
from bystander.data.names import plain
from bystander.edits.edit import FILLS, GREY_FILL
from bystander.errors import BystanderError
from bystander.files import file_digest
from bystander.loading.model import Bench, Work, assemble_bench, open_bench
from bystander.loading.provenance import write_provenance
from bystander.models.checkpoint import SAFETENSORS, TORCH_SUFFIXES, Checkpoint, read_checkpoint
from bystander.models.classifier import Classifier
from bystander.models.fine_tuning import with_head
from bystander.repair.head_parts import Decision, Unit, repairable_head, units_of
from bystander.repair.layers import on_pixels, retrain_all_layers
from bystander.repair.measuring import Jury
from bystander.repair.recipes import AUTO, EQUAL, INDEPENDENT, Recipe
from bystander.repair.retraining import examples_of
from bystander.repair.scoring import LEAVE
from bystander.repair.targets import NoSuchPair, labelled_spurious, targets_of
from bystander.store.verdicts import Verdict

Decided = Sequence[tuple[Unit, Decision]]


def mitigate(
    work: Work,
    strategy: str | Mapping[str, str] = AUTO,
    budget: float | None = None,
    fill: str = GREY_FILL,
    all_layers: bool = False,
    also_score: str | None = None,
    picked: bool = False,
) -> None:
    """`strategy` is one for all, or one for each Main."""
    if fill not in FILLS:
        raise BystanderError(f"The fill is {' or '.join(FILLS)}, not {fill!r}.")
    for name in ({strategy} if isinstance(strategy, str) else set(strategy.values())) - {AUTO}:
        Recipe.parse(name)
    budget = work.config.repair.budget if budget is None else budget
    labelled, other_data = labelled_spurious(work), also_score and DataConfig(**recognise(Path(also_score)))
    with open_bench(work) as bench:
        repairable_head(bench)
        units = units_of(bench, targets_of(bench, labelled), fill)
        names = [strategy if isinstance(strategy, str) else strategy.get(unit.targets[0].main, AUTO) for unit in units]
        decided = [(unit, unit.decide(name, budget, picked)) for unit, name in zip(units, names, strict=True)]
        models = _all_layers(bench, decided) if all_layers else _heads(bench, decided)
        checkpoint, models["after"] = _as_stored(bench, models["after"])
        jury, patterns, changed = Jury(bench, models), [], []
        for unit, decision in decided:
            for target in unit.targets:
                scored, photos = jury.score(target, decision.scoring)
                if decision.recipe.leaves:
                    scored |= {"conclusion": LEAVE, "reason": "Your model was left as it is."}
                scored["counterfactuals"] = jury.counterfactuals(target, decision.scoring, fill)
                used = {"strategy": on_pixels(decision.recipe).name} if all_layers else {}
                plan = target.plan(bench.exposure.fitting).describe()
                patterns.append(target.describe() | decision.described | used | {"plan": plan} | scored)
                changed.append(photos)
        if other_data:
            for pattern, there in zip(
                patterns, _scored_elsewhere(bench, other_data, models, labelled, patterns), strict=True
            ):
                pattern["elsewhere"] = there
        summary = {
            "labelled": [each.subject.names for each in labelled],
            "options": {
                "strategy": strategy,
                "budget": budget,
                "fill": fill,
                "all_layers": all_layers,
                "also_score": also_score,
            },
            "patterns": patterns,
            "classes": jury.by_class(np.logical_and.reduce([decision.scoring for _, decision in decided])),
        }
        _publish(bench, checkpoint, pd.concat(changed), _photo_weights(bench, decided), summary)


def _heads(bench: Bench, decided: Decided) -> dict[str, Classifier]:
    head, models = repairable_head(bench), {"before": bench.classifier}
    for model in ("control", "after"):
        weight, bias = head.weight.copy(), np.array(head.bias)
        for unit, decision in decided:
            recipe = decision.recipe.control if model == "control" else decision.recipe
            for output, name in enumerate(() if recipe.leaves else unit.classes):
                rows, fit = bench.decisions.columns[name], unit.chooser.fit(recipe)
                weight[rows], bias[rows] = fit.weight[output], fit.bias[output]
        models[model] = with_head(bench.classifier, weight, bias)
    return models


def _all_layers(bench: Bench, decided: Decided) -> dict[str, Classifier]:
    return {
        "before": bench.classifier,
        "control": retrain_all_layers(bench, [(unit, decision.recipe.control) for unit, decision in decided]),
        "after": retrain_all_layers(bench, [(unit, on_pixels(decision.recipe)) for unit, decision in decided]),
    }


def _as_stored(bench: Bench, repaired: Classifier) -> tuple[Checkpoint, Classifier]:
    """The user's own checkpoint with the repair written in, and the model as that file's precision holds it."""
    weights = bench.classifier.weights
    checkpoint = read_checkpoint(weights) if weights else Checkpoint.of(bench.classifier.module, {})
    if weights in bench.file_digests and weights and file_digest(weights) != bench.file_digests[weights]:
        raise BystanderError(f"{weights} changed while the repair ran. Run it again.")
    checkpoint.take_changes(bench.classifier.module, repaired.module)
    assert repaired.head
    layer = repaired.module.get_submodule(repaired.head.name).state_dict()
    return checkpoint, with_head(repaired, layer["weight"].numpy(), layer["bias"].numpy())


def _scored_elsewhere(
    bench: Bench, data: DataConfig, models: dict[str, Classifier], labelled: list[Verdict], patterns: list[dict]
) -> list[dict[str, Any] | None]:
    work = replace(bench.work, config=bench.work.config.model_copy(update={"data": data}))
    own = {photo.digest for photo, scores in zip(bench.photos, bench.exposure.scoring, strict=True) if not scores}
    with assemble_bench(
        work, bench.model_config, read_dataset(data), replace(bench.classifier, task=bench.task)
    ) as other:
        jury, new = Jury(other, models), np.array([photo.digest not in own for photo in other.photos])
        if bench.task == "multiclass":
            new &= other.labels.any(axis=1)
        found: dict[tuple[str, str], dict[str, Any]] = {}
        for verdict in labelled:
            # A second test set often covers only some of the pairs.
            with suppress(NoSuchPair):
                (target,) = targets_of(other, [verdict])
                scored = jury.score(target, new & target.known & ~target.defining)[0]
                found[target.slice_id or plain(target.spurious), plain(target.main)] = scored | {"curves": {}}
        return [found.get((each["slice"] or plain(each["spurious"]), plain(each["main"]))) for each in patterns]


def _photo_weights(bench: Bench, decided: Decided) -> pd.DataFrame:
    """For those who train with their own code: a column of weights for each part of the head."""
    table = pd.DataFrame({"image": [photo.name for photo in bench.photos]})
    for unit, decision in decided:
        recipe = Recipe(weighting=EQUAL if decision.recipe.weighting == EQUAL else INDEPENDENT)
        examples = examples_of(unit.problem, recipe, unit.train)
        name = f"weight for {unit.classes[0]}" if bench.task == "multilabel" else "weight"
        table[name] = pd.Series(examples.weights / examples.weights.mean(), examples.sources)
    return table.dropna(thresh=2)


def _publish(bench: Bench, checkpoint: Checkpoint, changed: pd.DataFrame, weights: pd.DataFrame, summary: dict) -> None:
    own, companions = bench.classifier.weights, bench.classifier.companions
    torch_suffix = own.suffix if own and own.suffix.lower() in TORCH_SUFFIXES else ".pt"
    file_name = f"model{torch_suffix if checkpoint.whole else SAFETENSORS}"
    with bench.work.folder.repairs.publishing() as result:
        checkpoint.save(result.path / file_name)
        for companion in companions:
            shutil.copyfile(companion, result.path / companion.name)
        result.write_table("answers", changed)
        result.write_table("weights", weights)
        write_provenance(
            result, bench, summary | {"weights_file": file_name, "companions": [each.name for each in companions]}
        )
