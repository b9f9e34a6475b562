"""The one kind of error that users are meant to read."""


class ShengciError(Exception):
    """A fault that the user can mend. The message is one line, with the cause and the remedy."""
