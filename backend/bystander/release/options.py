"""What the release jobs are asked for."""

from bystander.records import AbsolutePath, Options, Share


class CompareOptions(Options):
    """A repair, by its number; or `other`: a checkpoint, or the folder of an audit whose model to take."""

    repair: int | None = None
    other: AbsolutePath | None = None


class CheckOptions(Options):
    # A checkpoint, or a repair by its number. With neither, the audited model.
    weights: AbsolutePath | None = None
    repair: int | None = None
    # Each stands in for its key of [check] in audit.toml.
    limit: Share | None = None
    recall_drop: Share | None = None
    accuracy_drop: Share | None = None
