"""What the release jobs are asked for."""

from bystander.records import AbsolutePath, Options, Share


class CompareOptions(Options):
    """A repair, by its number; or `other`: a checkpoint, or the folder of an audit whose model to take."""

    repair: int | None = None
    other: AbsolutePath | None = None


class CheckOptions(Options):
    # The audited model, if None.
    weights: AbsolutePath | None = None
    limit: Share = 0.1
    recall_drop: Share = 0.1
