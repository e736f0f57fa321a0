"""The error that users are meant to read."""

__all__ = ["Damaged", "Missing", "WatchdError"]


class WatchdError(Exception):
    """One line that names the cause and holds no secret. The CLI prints it with no traceback."""


class Missing(WatchdError):
    """What was asked for isn't there."""


class Damaged(WatchdError):
    """A file of watchd's own can't be read. The line ends with the remedy."""
