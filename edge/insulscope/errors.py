"""The one kind of error that users see, and how they see it."""

import sys


class UserError(Exception):
    """A fault that the user can mend. Its text names the cause and the fix, in a line or two."""


def explain(error: UserError | OSError) -> str:
    """Return the error in a user's words."""
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return str(error)


def complain(message: str) -> None:
    """Print an error or a warning to standard error."""
    print(f"insulscope: {message}", file=sys.stderr)
