"""What mvtta raises, and warns with."""


class Error(ValueError):
    """Input that mvtta cannot use. The message names it, and says why."""


class UsageError(Error):
    """Options that make no sense, for which the program exits with status 2."""


class MvttaWarning(UserWarning):
    """What the program prints after "warning:"."""
