"""The one kind of error that users are meant to read."""


class ShengciError(Exception):
    """An error that the user can fix, such as an unreadable file or a wrong setting.

    Every error that the server can raise needs a `code`, with a phrase in `services/http/page/phrases/`:
    `tests/services/page/test_wording.py` checks both.

    Args:
        *message: One line that gives the cause and the remedy.
        code: A short name for this kind of error. With it, the page can say the same in its own words and language.
        values: The values that the message speaks of, for the page's wording.
    """

    def __init__(self, *message: object, code: str | None = None, values: tuple[object, ...] = ()) -> None:
        super().__init__(*message)
        self.code, self.values = code, values
