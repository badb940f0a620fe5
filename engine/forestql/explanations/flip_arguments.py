"""The arguments of `flips`, as SQL takes them. Values go as text, in which doubles are exact."""

from collections.abc import Mapping
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from forestql.checks import limits
from forestql.errors import ForestQLError
from forestql.model.compiled import CompiledModel


class Arguments(NamedTuple):
    """A dict is a list of its keys and a list of its values."""

    model: str
    output: str | None
    cutoff: float | None
    features: list[str] | None
    integers: list[str]
    max_changes: int
    allowed: tuple[list[str], list[bool], list[list[str | None]]]
    directions: tuple[list[str], list[str]]
    costs: tuple[list[str], list[str]]


def allowed_lists(
    model: CompiledModel, allowed: Mapping[str, Any] | None
) -> tuple[list[str], list[bool], list[list[str | None]]]:
    """The features' names, whether each has a range, and its ends or its values."""
    if allowed is not None and not isinstance(allowed, Mapping):
        raise ForestQLError(f"allowed must map features to their values, as in {{'hour': range(24)}}, not {allowed!r}.")
    numeric = {column.name for column in model.columns if column.labels is None}
    names, are_ranges, lists = [], [], []
    for name, given in (allowed or {}).items():
        if isinstance(given, tuple) and len(given) == 2 and str(name) in numeric:
            given = {"min": given[0], "max": given[1]}
        names.append(str(name))
        are_ranges.append(isinstance(given, Mapping))
        lists.append(_ends(name, given) if isinstance(given, Mapping) else _values(given))
    return names, are_ranges, lists


def text_lists(given: Mapping[str, Any] | None) -> tuple[list[str], list[str]]:
    """The keys and the values of a dict."""
    return [str(name) for name in given or {}], [_text(value) for value in (given or {}).values()]


def _ends(name: str, given: Mapping[str, Any]) -> list[str | None]:
    if not given.keys() <= {"min", "max"}:
        raise ForestQLError(f"The range of {str(name)!r} takes only a min and a max.")
    return [None if given.get(end) is None else _text(given[end]) for end in ("min", "max")]


def _values(given: Any) -> list[str | None]:
    several = np.iterable(given) and not isinstance(given, str)
    values = list(islice(given, limits.LIMITS["grid points"] + 1)) if several else [given]
    limits.enforce("grid points", len(values))
    return [_text(value) for value in values]


def _text(value: Any) -> str:
    return str(float(value) if isinstance(value, bool | np.bool_ | np.floating) else value)
