"""Users' names as text that any file, page or terminal can hold."""

import re

_INVISIBLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """One line, with control characters and the bytes of non-UTF-8 file names spelled out."""
    return _INVISIBLE.sub(lambda match: ascii(match[0])[1:-1], text)
