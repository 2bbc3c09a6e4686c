"""What the list of findings gives."""

from collections.abc import Mapping

from bystander.files import digest_of
from bystander.loading.results import ModelProvenance
from bystander.models.results import Accuracy, Cost
from bystander.records import Record
from bystander.verdicts import SPURIOUS, VALID, SavedCause, Topic, Verdict


class Example(Record):
    """A real, unseen, unusual photo."""

    photo: str
    # Its class, or for a photo without the finding's class None; and the model's answer likewise.
    label: str | None
    said: str | None
    has_cause: bool
    is_right: bool


class Finding(Record):
    """One cause, the other names that it goes by, the classes that it touches, and what it costs them."""

    id: str
    name: str
    cause: SavedCause
    # Whether it asks for a verdict.
    major: bool
    # The topics of the cause itself, the first leading: pairs by their two names, and slices by their ids.
    own: list[tuple[str, ...]]
    # The causes that add nothing to it, and their topics.
    also: list[str] = []
    covers: list[tuple[str, ...]] = []
    # Of all those causes, its own first, to know it by in a later list.
    cause_keys: list[str] = []
    # The pair and the probe whose edit shows it best.
    edit: tuple[str, str, str] | None = None
    # How common it is in its classes' training photos, and in the others.
    shares: tuple[float, float] | None = None
    examples: list[Example] = []
    # Some photos of its classes that have it.
    typical: list[str] = []

    @property
    def classes(self) -> list[str]:
        return self.cause.classes

    @property
    def cost(self) -> Cost | None:
        return self.cause.cost

    @property
    def topic(self) -> Topic:
        return Topic.of_names(self.own[0])

    def verdicts(self, standing: Mapping[Topic, list[Verdict]]) -> list[Verdict]:
        """Those that decide it, the newest first. With none on the cause itself, its other names' verdicts count."""
        own, others = ([standing.get(topic) for topic in _topics(part)] for part in (self.own, self.covers))
        if own := list(filter(None, own)):
            return max(own, key=lambda views: views[0].time if views else "") or []
        spurious = [views for views in others if views and views[0].verdict == SPURIOUS]
        is_all_valid = bool(others) and all(views and views[0].verdict == VALID for views in others)
        return next(iter(spurious or (others if is_all_valid else ())), None) or []


def _topics(names: list[tuple[str, ...]]) -> list[Topic]:
    return list(map(Topic.of_names, names))


def finding_id(key: str, main: str | None) -> str:
    """`main` is None under a softmax, where a cause has one finding for all its classes."""
    return digest_of("finding", key, main)[:8]


class FindingsSummary(ModelProvenance):
    accuracy: Accuracy
    limit: float
    findings: list[Finding]
