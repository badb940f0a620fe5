"""The raw columns that derived ones are computed from. Each becomes a feature, even if no tree reads it directly."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from forestql.duck.expressions import Expression, parse
from forestql.errors import ForestQLError, listed
from forestql.importers.library_inputs import PartialFeature, as_fitted
from forestql.model.columns import is_within
from forestql.model.ensemble import Ensemble, Feature, Nodes

MICROSECONDS_IN = {"s": 1e6, "ms": 1e3, "us": 1, "ns": 1e-3}


def with_derived_inputs(ensemble: Ensemble, derived: Mapping[str, str]) -> Ensemble:
    """Finish a model whose Pipeline has been folded with its derived columns as features."""
    sample, found = ensemble.sample, {each.name: each.expression for each in ensemble.features if each.expression}
    if sample is None or derived.keys() - found.keys():
        raise ForestQLError(
            f"derived= names {listed(sorted(derived.keys() - found.keys()))}, which no step of a Pipeline derives "
            "for the trees. Leave it out."
        )
    names = list(sample.columns)
    expressions = [parse(name, sql, names) for name, sql in found.items()]
    inputs = {column for expression in expressions for column in expression.inputs}
    features = {feature.input_position: feature for feature in ensemble.features}
    for position, name in enumerate(names):
        if name in inputs:
            feature = features.get(position) or _input_only(name, position, sample[name])
            takes_zero = partial(_takes_zero, name, sample, expressions, ensemble.features)
            search_range = _search_range(feature, sample[name], takes_zero)
            features[position] = replace(feature, is_input=True, search_range=search_range)
    positions = sorted(features)
    moved = np.searchsorted(positions, [feature.input_position for feature in ensemble.features])

    def renumbered(nodes: Nodes) -> Nodes:
        return replace(nodes, feature=np.where(nodes.left >= 0, moved[nodes.feature.clip(0)], nodes.feature))

    return replace(
        ensemble,
        features=[features[position] for position in positions],
        nodes=renumbered(ensemble.nodes),
        float_nodes=ensemble.float_nodes and renumbered(ensemble.float_nodes),
        native=partial(as_fitted, features=ensemble.features, names=names),
    )


def _input_only(name: str, position: int, column: pd.Series) -> Feature:
    if pd.api.types.is_datetime64_any_dtype(column):
        return Feature(name, position, value_type="timestamp", time_unit="us")
    if pd.api.types.is_numeric_dtype(column):
        return Feature(name, position, value_type="number")
    return Feature(name, position, labels=(), value_type="text")


def _takes_zero(name: str, sample: pd.DataFrame, expressions: list[Expression], features: list[Feature]) -> bool:
    """Whether every row of the sample could have 0 in this column. A divisor may be 0 only where its dividend is."""
    rows = sample.assign(**{name: 0.0})
    refused = {each.name: each.refused for each in features if isinstance(each, PartialFeature)}
    try:
        return not any(
            is_within(each.values(rows).to_numpy(float, na_value=np.nan), refused[each.name]).any()
            for each in expressions
            if name in each.inputs and refused.get(each.name)
        )
    except ForestQLError:  # The SQL itself fails, as it does for a logarithm.
        return False


def _search_range(feature: Feature, column: pd.Series, takes_zero: Callable[[], bool]) -> tuple[float, float] | None:
    """The sample's range, rounded inwards so that it gives no row's value away."""
    if feature.labels is not None:
        return None
    if pd.api.types.is_datetime64_any_dtype(column):
        unit = MICROSECONDS_IN[feature.time_unit or "us"]
        numbers, step = column.dropna().dt.as_unit("us").astype("int64").to_numpy(float) / unit, 86_400e6 / unit
    else:
        numbers, step = column.to_numpy(float, na_value=np.nan), 0.0
    if not len(numbers := numbers[np.isfinite(numbers)]) or numbers.min() == numbers.max():
        return None
    step = step or 10 ** (np.floor(np.log10(np.ptp(numbers))) - 2)
    low, high = np.ceil(numbers.min() / step), np.floor(numbers.max() / step)
    if 0 in (low, high) and not takes_zero():
        low, high = low or 1, high or -1
    return float(low * step), float(high * step)
