"""Sizes past which input is refused at once. docs/limits.md states them."""

from forestql.errors import ForestQLError

# By the words that the error uses for each.
LIMITS = {
    "nodes": 50_000_000,
    "levels in a tree": 1_000,
    "features": 20_000,
    "outputs": 1_000,
    "outputs in all members": 1_000,
    "labels in a column": 100_000,
    "grid points": 100_000,
}
MAX_BINS = 10_000
MAX_DEPENDENCE_ROWS = 100_000_000
MAX_REPEATS = 10_000
MAX_CORRELATED_FEATURES = 5_000
MAX_SURFACE_SCORES = 25_000_000  # Friedman's H needs a score for each output and each pair of rows.
MAX_NEIGHBOURS = 100_000
MAX_CLUSTERS = 100
MAX_SEED = 2**32 - 1
MAX_CHART_PANELS = 12
# These two keep a report under 5 MB. A panel is one feature's three charts for one output.
MAX_REPORT_OUTPUTS = 30
MAX_REPORT_PANELS = 600


def enforce(what: str, count: int) -> None:
    """Refuse `count` of `what` if it is past the limit."""
    if count > LIMITS[what]:
        raise ForestQLError(f"{count:,} {what} is past forestql's limit of {LIMITS[what]:,}.")
