"""What a scan is asked for."""

from typing import Annotated

from pydantic import AfterValidator

from bystander.data.names import tidy_names
from bystander.records import Options


class ScanOptions(Options):
    # These five change [scan] in audit.toml. None leaves it as it is.
    exhaustive: bool | None = None
    background: bool | None = None
    regions: bool | None = None
    looks: bool | None = None
    # Pairs to add; none at all empties the list.
    paste: list[tuple[str, str]] | None = None
    # A class, and words for what it may lean on. The pair that they lead to is added to [scan].
    cause: tuple[str, Annotated[str, AfterValidator(lambda words: tidy_names([words])[0])]] | None = None
    # Whether that is suspected of false alarms, and so must be looked for in photos without the class.
    cause_of_alarms: bool = False
    force: bool = False
    # The address of a Ray cluster to run the model on.
    ray: str | None = None
