"""The one exception that forestql raises, and help with wording its messages."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import duckdb

GUARD_MARK = "forestql: "  # What fql_private.guard puts before its messages.


class ForestQLError(Exception):
    """Says what was wrong, the value, and the remedy."""


@contextmanager
def plain_errors() -> Iterator[None]:
    """Raise DuckDB's errors as forestql's."""
    try:
        yield
    except duckdb.InterruptException:
        raise KeyboardInterrupt from None
    except duckdb.Error as error:
        raise ForestQLError(_own_words(str(error))) from error
    except RuntimeError as error:
        if str(error) == "Query interrupted":  # How DuckDB reports Ctrl-C during a query.
            raise KeyboardInterrupt from None
        raise


def _own_words(message: str) -> str:
    """Our part of a message from SQL. fql_private.require ends it with a blank line, since DuckDB quotes it."""
    _, mark, ours = message.partition(GUARD_MARK)
    return ours.partition("\n\n")[0] if mark else message


def listed(names: Iterable[object], max_names: int = 10) -> str:
    """Quote names for a message, shortening a long list."""
    quoted = [repr(str(name)) for name in names]
    more = f" and {len(quoted) - max_names} more" if len(quoted) > max_names else ""
    return (", ".join(quoted[:max_names]) or "none") + more
