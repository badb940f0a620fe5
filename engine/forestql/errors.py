"""The one exception that forestql raises, and help with wording its messages."""

from collections.abc import Iterable


class ForestQLError(Exception):
    """Says what was wrong, the value, and the remedy."""


def listed(names: Iterable[object], most: int = 10) -> str:
    """Quote names for a message, shortening a long list."""
    quoted = [repr(str(name)) for name in names]
    more = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return (", ".join(quoted[:most]) or "none") + more
