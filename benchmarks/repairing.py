"""What the benchmarks of repairs share, to run ours on arrays beside its rivals."""

from dataclasses import replace

import numpy as np

from bystander.audit import Audit
from bystander.loading.model import LoadedModel
from bystander.loading.other_model import with_weights
from bystander.models.linear import LinearFit
from bystander.repair.candidates import Candidate, assess
from bystander.repair.choosing import LEAVING, Standard, search
from bystander.repair.fitting import Fitter, Photos
from bystander.repair.metrics import MainAnswers, measures
from bystander.repair.problem import Pattern, Problem
from bystander.repair.recipes import Recipe, Strategy

SEEDS = 5


def repaired_rows(audit: Audit, model: LoadedModel, rows: list[int]) -> LinearFit:
    """From the file of the latest repair, which is what `export` hands out."""
    head = with_weights(model, audit.repairs()[0].weights).classifier.head
    return LinearFit(head.weight[rows], head.bias[rows])


def redrawn(fitter: Fitter, photos: Photos, rng: np.random.Generator) -> Fitter:
    """On these photos, with other folds."""
    groups = fitter.problem.groups
    return Fitter(replace(fitter.problem, groups=rng.permutation(groups.max() + 1)[groups]), fitter.start, photos)


def auto(fitter: Fitter) -> Recipe:
    """What `--strategy head` chooses."""

    def assessed(recipe: Recipe) -> Candidate:
        return assess(fitter, recipe, Strategy((), recipe))

    standard = Standard(assessed(LEAVING))
    return standard.best(search(fitter, assessed, standard)).strategy.recipe


def measures_of(problem: Problem, pattern: Pattern, logits: np.ndarray, chosen: np.ndarray) -> dict[str, float]:
    """In points. `logits` are those of the chosen photos."""
    predictions = problem.predictions(logits, chosen)
    answers = MainAnswers(
        problem.scores(logits, chosen, pattern.main), predictions == pattern.main, problem.correct(predictions, chosen)
    )
    measured = measures(answers, problem.classes[chosen] == pattern.main, pattern.present[chosen])
    return {name: 100 * values[0] for name, values in measured.items()}
