"""The names of repairs: the rungs, and then the recipe that the head is fitted by, as in `rewind+adjust+erase`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bystander.errors import BystanderError
from bystander.repair.rungs import HEAD, RUNGS

AUTO, LEAVE, RETRAIN = "auto", "leave", "retrain"
INDEPENDENT, EQUAL = "reweight", "balance"
MAX_VAL_WEIGHT = 5
MAX_STRENGTH = 2
# The parts of a name that take no strength, and the fields that they set.
PLAIN_PARTS: dict[str, dict[str, object]] = {
    "spire-r": {"shifted": True},
    INDEPENDENT: {"weighting": INDEPENDENT},
    EQUAL: {"weighting": EQUAL},
    "erase": {"erases": True},
    "val": {"with_val": True},
    "val-only": {"with_val": True, "with_train": False},
    LEAVE: {"leaves": True},
    RETRAIN: {},
}


@dataclass(frozen=True)
class Recipe:
    # The strength of SPIRE's edits: one for all patterns, or one for each.
    edits: tuple[float, ...] = ()
    # The strength of counterfactual pairing. None leaves it to be chosen.
    pairing: float | None = 0.0
    # SPIRE-R.
    shifted: bool = False
    weighting: str | None = None
    # The strength of logit adjustment.
    adjustment: float = 0.0
    # Whether what is left of each cause in the scores of unseen photos is then taken out.
    erases: bool = False
    # The photos that it is fitted on. DFR proper is equal weights on val alone.
    with_train: bool = True
    with_val: bool = False
    # The user's own head, untouched.
    leaves: bool = False

    @property
    def control(self) -> "Recipe":
        return Recipe(with_train=self.with_train, with_val=self.with_val)

    def photos(self, train: np.ndarray, val: np.ndarray) -> np.ndarray:
        """Each photo's weight. Val is new to the model's features, so as a whole it counts for as much as train."""
        emphasis = np.clip(train.sum() / max(val.sum(), 1), 1, MAX_VAL_WEIGHT) if self.with_train else 1.0
        return (train & self.with_train) + emphasis * (val & self.with_val)

    @property
    def evens_classes(self) -> bool:
        return self.weighting == EQUAL or self.adjustment > 0

    def strength(self, pattern: int) -> float:
        return self.edits[pattern % len(self.edits)] if self.edits else 0.0

    @property
    def name(self) -> str:
        if self.leaves:
            return LEAVE
        parts = []
        if self.edits:
            parts.append("spire:" + "/".join(f"{strength:g}" for strength in self.edits))
        if self.shifted:
            parts.append("spire-r")
        if self.weighting:
            parts.append(self.weighting)
        if self.adjustment:
            parts.append(f"adjust:{self.adjustment:g}")
        parts = [part.removesuffix(":1") for part in parts] + ["erase"] * self.erases
        if self.pairing != 0:
            parts.insert(0, "pair" if self.pairing is None else f"pair:{self.pairing:g}")
        parts = parts or [RETRAIN]
        if self.with_val:
            parts.append("val" if self.with_train else "val-only")
        return "+".join(parts)

    @classmethod
    def parse(cls, name: str) -> "Recipe":
        """Every part must have its effect: one that would be ignored is refused."""
        parts = [_fields_of(*part) for part in parts_of(name)]
        fields = {field: value for part in parts for field, value in part.items()}
        recipe = cls(**fields)
        if len(fields) < sum(map(len, parts)) or (recipe.leaves and len(parts) > 1):
            raise BystanderError(
                f"The parts of {name!r} rule each other out. Keep one of each kind, and `leave` alone."
            )
        if recipe.edits and not recipe.with_train:
            raise BystanderError(f"{name!r} would use no edits, since those are made of training photos. Use `val`.")
        return recipe


@dataclass(frozen=True)
class Strategy:
    # In the order in which they are climbed. With none, the user's backbone stays as it is.
    rungs: tuple[str, ...]
    recipe: Recipe

    @property
    def name(self) -> str:
        return "+".join([*self.rungs, self.recipe.name])


def parse_strategy(name: str) -> tuple[tuple[str, ...] | None, Recipe | None]:
    """The rungs and the recipe. None is left to be chosen."""
    parts = [part.strip() for part in name.lower().split("+")]
    if parts == [AUTO]:
        return None, None
    rest = [part for part in parts if part not in (HEAD, *RUNGS)]
    return tuple(rung for rung in RUNGS if rung in parts), Recipe.parse("+".join(rest)) if rest else None


def parts_of(name: str) -> list[tuple[str, str]]:
    """Each word of a strategy's name, and its strength as it was typed."""
    parts = (part.strip().partition(":") for part in name.lower().split("+"))
    return [(word, strength) for word, _, strength in parts]


def _fields_of(word: str, typed: str) -> dict[str, Any]:
    try:
        strengths = tuple(map(float, (typed or "1").split("/")))
    except ValueError:
        strengths = (np.nan,)
    in_range = all(0 <= strength <= MAX_STRENGTH for strength in strengths)
    if word == "spire" and in_range:
        return {"edits": strengths}
    if word == "adjust" and in_range and len(strengths) == 1:
        return {"adjustment": strengths[0]}
    if word == "pair" and in_range and len(strengths) == 1:
        return {"pairing": strengths[0] if typed else None}
    if word in PLAIN_PARTS and not typed:
        return PLAIN_PARTS[word]
    part = f"{word}:{typed}" if typed else word
    raise BystanderError(
        f"{part!r} is no strategy. Use auto, leave or retrain; or join with + any of {', '.join([HEAD, *RUNGS])}, "
        "pair, spire, spire-r, reweight, balance, adjust, erase, val and val-only. "
        f"Only pair, spire and adjust take a strength, from 0 to {MAX_STRENGTH}."
    )
