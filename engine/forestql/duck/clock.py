"""The time, as a store records it."""

from datetime import UTC, datetime


def now() -> datetime:
    """The time in UTC, without a zone, so that DuckDB stores it as a plain TIMESTAMP."""
    return datetime.now(UTC).replace(tzinfo=None)
