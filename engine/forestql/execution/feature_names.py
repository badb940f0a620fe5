"""The features that an argument names."""

from collections.abc import Collection, Iterable
from typing import Any

import numpy as np

from forestql.errors import ForestQLError
from forestql.execution.context import Context


def positions_of(context: Context, features: Iterable[str] | str | None) -> list[int]:
    """Each named feature's position, once. None stands for all."""
    known = {name: position for position, name in enumerate(context.model.feature_names)}
    if features is None:
        return list(known.values())
    is_list = np.iterable(features) and not isinstance(features, str)
    names = [str(name) for name in features] if is_list else [str(features)]
    if not names:
        raise ForestQLError("The list of features is empty. Name at least one.")
    for name in names:
        if name not in known:
            require_feature(context, name)
    return [known[name] for name in dict.fromkeys(names)]


def pair_of(context: Context, pair: Any) -> list[int]:
    """The positions of two different features."""
    is_pair = isinstance(pair, Collection) and not isinstance(pair, str) and len(pair) == 2
    positions = positions_of(context, pair) if is_pair else []
    if len(positions) != 2:
        raise ForestQLError(f"A pair must be two different features, not {pair!r}.")
    return positions


def require_feature(context: Context, feature: str) -> None:
    """Refuse a feature that the model lacks, in the words of the SQL macros."""
    [(error,)] = context.session.run("select fql_private.feature_error(?, ?::varchar, null)", context.name, feature)
    if error:
        raise ForestQLError(error)
