"""Sizes past which input is refused at once. docs/start.md states them."""

from forestql.errors import ForestQLError

LIMITS = {
    "nodes": 50_000_000,
    "levels in a tree": 1_000,
    "features": 20_000,
    "outputs": 1_000,
    "labels in a column": 100_000,
    "grid points": 100_000,
}


def enforce(what: str, count: int) -> None:
    """Refuse `count` of `what` if it is past the limit."""
    if count > LIMITS[what]:
        raise ForestQLError(f"{count:,} {what} is past forestql's limit of {LIMITS[what]:,}.")
