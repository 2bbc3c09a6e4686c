"""What a scan is asked for."""

from bystander.records import Options


class ScanOptions(Options):
    # These three change [scan] in audit.toml. None leaves it as it is.
    exhaustive: bool | None = None
    background: bool | None = None
    # Pairs to add; none at all empties the list.
    paste: list[tuple[str, str]] | None = None
    force: bool = False
    # The address of a Ray cluster to run the model on.
    ray: str | None = None
