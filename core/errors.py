"""The one kind of error that users are meant to read."""


class ShengciError(Exception):
    """A fault that the user can mend. The message is one line, with the cause and the remedy.

    A `code` and its `values` let the page say the same in its own words and language. Every error that the server can
    raise needs one, with a phrase in `services/http/page/phrases/`: `tests/services/page/test_wording.py` checks both.
    """

    def __init__(self, *message: object, code: str | None = None, values: tuple[object, ...] = ()) -> None:
        super().__init__(*message)
        self.code, self.values = code, values
