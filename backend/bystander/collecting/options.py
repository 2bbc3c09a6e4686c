"""What the collecting jobs are asked for."""

from bystander.records import AbsolutePath, Options


class PoolOptions(Options):
    # A folder of photos with no labels.
    pool: AbsolutePath | None = None
