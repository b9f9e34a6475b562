r"""Lone surrogates in the engine's JSON, such as \ud83d, as at the end of a title that was cut inside an emoji.

The engine stores them, but msgspec refuses a reply that holds one.
"""

import re
import secrets

# An escaped backslash and a whole pair are matched only so that they are passed over.
_ESCAPE = re.compile(rb"\\(?:\\|u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|u([dD][89a-fA-F]\w\w))")
_PLACEHOLDER = secrets.token_hex(16).encode()


def replace_lone(content: bytes) -> bytes:
    """With U+FFFD, for text that is only read."""
    return _ESCAPE.sub(lambda escape: rb"\ufffd" if escape[1] else escape[0], content)


def hide_lone(content: bytes) -> bytes:
    """As plain text, which `restore_lone` turns back into the same bytes."""
    return _ESCAPE.sub(lambda escape: _PLACEHOLDER + escape[1] if escape[1] else escape[0], content)


def restore_lone(content: bytes) -> bytes:
    return content.replace(_PLACEHOLDER, rb"\u")
