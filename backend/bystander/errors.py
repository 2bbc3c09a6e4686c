"""The errors that users see."""


class BystanderError(Exception):
    """Bad input or a state that the user can mend. The message names the cause and the next step."""


class Cancelled(BystanderError):
    """A run stopped because someone asked it to."""


class NothingToScan(BystanderError):
    """The data offers no pair."""
