"""The choice of a repair, on arrays."""

from bystander.repair.candidates import assess
from bystander.repair.choosing import LEAVING, Standard, search
from bystander.repair.recipes import Strategy


def choose(fitter, budget=None):
    def assessed(recipe):
        return assess(fitter, recipe, Strategy((), recipe))

    standard = Standard(assessed(LEAVING), budget)
    return standard.best(search(fitter, assessed, standard)), standard
