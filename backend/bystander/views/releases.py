"""The gate's words on every set of weights, which are told apart by their hash and never by a file's name."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from bystander.models.results import headline_measure
from bystander.release.results import Judgement
from bystander.views.results import Check, Repair, ResultView

if TYPE_CHECKING:
    from bystander.audit.audit import Audit


@dataclass(frozen=True)
class Release:
    """The gate's latest word on one set of weights."""

    name: str
    judgement: Judgement
    source: Check | Repair
    # Where the weights are a repair's.
    repair: Repair | None

    @property
    def is_of_the_audited_model(self) -> bool:
        return isinstance(self.source, Check) and self.source.summary.name is None

    @property
    def digest(self) -> str | None:
        """Of the model."""
        summary = self.source.summary
        return summary.model.digest if isinstance(self.source, Check) else self.source.summary.repaired_digest

    @property
    def file_digest(self) -> str | None:
        """The SHA-256 of the file that was checked."""
        return (
            self.source.summary.model.weights_sha256
            if isinstance(self.source, Check)
            else self.source.summary.weights_sha256
        )


def releases(audit: "Audit") -> list[Release]:
    """The newest first. A repair's own judgement counts until its weights are checked again."""
    repairs = audit.repairs()
    found = [Release(f"Repair {each.id}", each.summary.check, each, each) for each in repairs if each.summary.check]
    for check in audit.results.checks():
        same = (each for each in repairs if each.summary.repaired_digest == check.summary.model.digest)
        found.append(Release(checked_name(check), check.summary, check, next(same, None)))
    latest: dict[str | None, Release] = {}
    for release in sorted(found, key=lambda each: each.source.summary.created, reverse=True):
        latest.setdefault(release.digest, release)
    return list(latest.values())


def judgement_of(audit: "Audit", repair: Repair) -> Judgement | None:
    """The gate's latest word on a repair's weights."""
    same = (each.judgement for each in releases(audit) if each.digest == repair.summary.repaired_digest)
    return next(same, repair.summary.check)


def checked_name(check: Check) -> str:
    return check.summary.name or "The audited model"


def check_table(audit: "Audit", changes_of: Callable[[ResultView], list[str]]) -> pd.DataFrame:
    rows = []
    for release in releases(audit):
        costs = [each.cost for each in release.judgement.patterns if each.verdict and each.cost]
        accuracy = (
            headline_measure(release.source.summary.accuracy)[1][0] if isinstance(release.source, Check) else None
        )
        is_outdated = bool(audit.pages.outdated_sentence(release.source) or changes_of(release.source))
        rows.append(
            (
                release.name,
                release.digest,
                release.source.summary.created,
                release.judgement.result,
                accuracy,
                min((each.unusual.value for each in costs), default=None),
                is_outdated,
            )
        )
    return pd.DataFrame(rows, columns=["name", "hash", "time", "result", "accuracy", "accuracy_unusual", "out_of_date"])
