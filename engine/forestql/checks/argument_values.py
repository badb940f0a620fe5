"""Checks of arguments' values that several explanations share."""

from collections.abc import Collection, Iterable, Sequence
from numbers import Integral
from typing import Any

from forestql.checks import limits
from forestql.errors import ForestQLError, listed
from forestql.names import folded


def require_count(option: str, value: Any, minimum: int = 1, maximum: int | None = None) -> None:
    is_whole = isinstance(value, Integral) and not isinstance(value, bool)
    if not is_whole or value < minimum or (maximum is not None and value > maximum):
        span = f"of at least {minimum}" if maximum is None else f"from {minimum} to {maximum:,}"
        raise ForestQLError(f"{option} must be a whole number {span}, not {value!r}.")


def require_seed(seed: Any) -> None:
    require_count("seed", seed, 0, limits.MAX_SEED)


def require_points(points: int) -> None:
    require_count("points", points)
    limits.enforce("grid points", points)


def require_choice(option: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise ForestQLError(f"There is no {option} {value!r}. The {option}s are: {listed(choices)}.")


def require_distinct(given: Sequence[str], result_columns: Iterable[str], option: str) -> None:
    """Refuse to copy columns into a result that has columns of the same names."""
    taken = {folded(name) for name in result_columns}
    if clashes := [name for name in given if folded(name) in taken]:
        raise ForestQLError(f"{option} names {listed(clashes)}, which the result has already. Rename it in the rows.")
