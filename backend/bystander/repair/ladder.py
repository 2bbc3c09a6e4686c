"""Climbing the rungs, for as long as that pays and time allows."""

import pkgutil
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from bystander.eta import portion
from bystander.loading.model import LoadedModel
from bystander.models.pretrained import Pretrained
from bystander.progress import Notice
from bystander.repair.candidates import Candidate, assess
from bystander.repair.choosing import LEAVING, TIE, Standard, search
from bystander.repair.head_parts import HeadPart
from bystander.repair.recipes import Recipe, Strategy
from bystander.repair.rungs import RUNGS
from bystander.repair.rungs.rung import Attempt, CannotClimb, Foothold, Rung

# The seconds that `auto` may spend above the head, on a CPU and on a GPU; or, if that is more, passes for each photo.
ALLOWED_SECONDS, ALLOWED_PASSES_EACH = {"cpu": 45, "other": 900}, 4
# Scoring and the gate: their passes for each photo, and their seconds besides.
GATE_PASSES_EACH, GATE_SECONDS = 6, 25
TIMED_PHOTOS = 32


@dataclass
class Trials:
    """All that was tried for one part of the head."""

    standard: Standard
    attempts: list[Attempt]
    is_named: bool

    @property
    def best(self) -> Attempt:
        """A strategy that the user named is carried out, though it be worse than their model."""
        leaving, *others = self.attempts
        rungs = others[-1].candidate.strategy.rungs
        rivals = [each for each in others if not self.is_named or each.candidate.strategy.rungs == rungs]
        best = self.standard.best([each.candidate for each in rivals], not self.is_named)
        return next(each for each in (leaving, *rivals) if each.candidate is best)

    def try_on(self, part: HeadPart) -> None:
        backbone = part.backbone

        def assessed(recipe: Recipe) -> Candidate:
            part.model.progress("Trying repairs", len(self.attempts), 0)
            return assess(part.fitter, backbone.of_head(recipe), Strategy(backbone.rungs, recipe))

        named = backbone.trained_by.get(part.targets[0].main) or part.recipe
        self.attempts += [Attempt(part, each) for each in search(part.fitter, assessed, self.standard, named)]


@dataclass
class Ladder:
    parts: Sequence[HeadPart]
    pretrained: Pretrained | str
    budget: float | None
    trials: list[Trials] = field(default_factory=list)
    # On the rungs that were not climbed.
    sentences: list[str] = field(default_factory=list)

    def climb(self, named: Sequence[str] | None) -> None:
        """With None, it picks the rungs itself."""
        for part in self.parts:
            own = assess(part.fitter, LEAVING, Strategy((), LEAVING))
            self.trials.append(Trials(Standard(own, self.budget), [Attempt(part, own)], bool(named or part.recipe)))
        model, leaving = self.parts[0].model, Foothold([each.attempts[0] for each in self.trials], self.pretrained)
        pace, photos = _seconds_per_pass(model), len(model.data.photos)
        seconds = self._chosen_rungs(leaving, pace) if named is None else self._seconds_of(named, leaving, pace)
        total = sum(seconds.values()) + (GATE_PASSES_EACH * photos + self.parts[0].picture_count) * pace + GATE_SECONDS
        model.progress(Notice(f"The repair and its check will take {_minutes(total)}."), 0, 0)
        with portion(1 / (1 + len(seconds))):
            for trials, part in zip(self.trials, self.parts, strict=True):
                trials.try_on(part)
        for number, name in enumerate(seconds):
            with portion(1 / (len(seconds) - number)):
                if not self._step(name, named is not None):
                    break

    def _step(self, name: str, is_named: bool) -> bool:
        """Gives whether to go on."""
        before = [each.best for each in self.trials]
        if not is_named and before[0].candidate.balanced.value >= self.trials[0].standard.own.ordinary - TIE:
            return False
        try:
            backbone = _rung(name).backbone(Foothold(before, self.pretrained))
        except CannotClimb as error:
            if is_named:
                raise
            self.sentences.append(f"`{name}` was skipped. {error}")
            return True
        backbone = replace(backbone, rungs=(*backbone.rungs, name))
        for trials, part in zip(self.trials, self.parts, strict=True):
            trials.try_on(part.on(backbone))
        return is_named or not backbone.trained_by or self.trials[0].best is not before[0]

    def _chosen_rungs(self, foothold: Foothold, pace: float) -> dict[str, float]:
        """Any rung changes every output, so it is picked only where the estimates cover them all."""
        if not self.parts[0].can_refit_all:
            return {}
        model, chosen = self.parts[0].model, dict[str, float]()
        allowed = ALLOWED_SECONDS.get(model.device.type, ALLOWED_SECONDS["other"])
        left, skipped = max(allowed, ALLOWED_PASSES_EACH * len(model.data.photos) * pace), dict[str, str]()
        for name in RUNGS:
            try:
                seconds = _rung(name).passes(foothold) * pace
            except CannotClimb as error:
                skipped.setdefault(str(error), name)
                continue
            if (left := left - seconds) < 0:
                self.sentences.append(f"The next rung, `--strategy {name}`, would take {_minutes(seconds)} more.")
                break
            chosen[name] = seconds
        self.sentences[:0] = [f"`{name}` was skipped. {reason}" for reason, name in skipped.items()]
        return chosen

    def _seconds_of(self, named: Sequence[str], foothold: Foothold, pace: float) -> dict[str, float]:
        return {name: _rung(name).passes(foothold) * pace for name in named}


def _rung(name: str) -> Rung:
    return pkgutil.resolve_name(RUNGS[name].place)


def _seconds_per_pass(model: LoadedModel) -> float:
    frames, seconds = [model.data.frames(each.digest) for each in model.data.photos[:TIMED_PHOTOS]], []
    # The first run also prepares the model.
    for _ in range(2):
        began = time.perf_counter()
        model.features.runner.features(frames, model.features.precision)
        seconds.append(time.perf_counter() - began)
    return min(seconds) / len(frames)


def _minutes(seconds: float) -> str:
    return "about a minute" if seconds < 90 else f"about {round(seconds / 60):,} minutes"
