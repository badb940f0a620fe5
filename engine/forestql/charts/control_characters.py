"""Making users' text safe to show, on a chart or in a terminal."""

import re

# Characters that command a terminal, break or reorder the text around them, or are not allowed in SVG.
CONTROL_CHARACTERS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ufffe\uffff]")


def printable(text: str) -> str:
    """Replace each control character with its escape sequence."""
    return CONTROL_CHARACTERS.sub(lambda match: match[0].encode("unicode_escape").decode(), text)
