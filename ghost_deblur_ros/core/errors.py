"""The one error that users are meant to see."""

from collections.abc import Sequence

MOST_LISTED = 12


class InputError(ValueError):
    """A setting, file or image that cannot be used. Its message is one line and names the cause."""


def one_line(error: BaseException) -> str:
    return " ".join(str(error).split()) or type(error).__name__


def last_line(output: str) -> str:
    return output.strip().rpartition("\n")[2]


def described(error: Exception, *self_explaining: type[Exception]) -> str:
    """One line for a user. An error that was not written for one gets its type in front."""
    kind = "" if isinstance(error, (InputError, *self_explaining)) else f"{type(error).__name__}: "
    return kind + one_line(error)


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - MOST_LISTED} more" if len(names) > MOST_LISTED else ""
    return ", ".join(names[:MOST_LISTED]) + more
