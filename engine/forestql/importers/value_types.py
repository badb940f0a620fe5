"""What kind of value each feature holds, where its importer cannot say."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa

from forestql.importers.label_spelling import label_type
from forestql.model.ensemble import Ensemble, Feature

PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
# In seconds since 1970: 1900 to 2100. Cuts that all lie within three years of 1970 could be in any unit.
EARLIEST, LATEST, NEAREST = -2.21e9, 4.11e9, 1e8


def with_value_types(ensemble: Ensemble, times: Mapping[int, pa.DataType] | None) -> Ensemble:
    """Give every feature its value_type. `times` has the types of the dates in the user's sample, if there is one."""
    nodes = ensemble.nodes
    splits = np.flatnonzero((nodes.left >= 0) & np.isfinite(nodes.boundary))
    splits = splits[(nodes.feature[splits] >= 0) & (nodes.feature[splits] < len(ensemble.features))]
    lowest, highest = np.zeros((2, len(ensemble.features)))
    np.minimum.at(lowest, nodes.feature[splits], nodes.boundary[splits])
    np.maximum.at(highest, nodes.feature[splits], nodes.boundary[splits])

    def typed(position: int, feature: Feature) -> Feature:
        if feature.value_type is not None:
            return feature
        if feature.labels is not None:
            return replace(feature, value_type=label_type(feature.labels))
        unit = _time_unit(lowest[position], highest[position])
        if times is None:
            # No library records that a number was a date. Few other things are counted in hundreds of trillions.
            is_time = unit in ("us", "ns")
        elif is_time := position in times:
            unit = unit or getattr(times[position], "unit", "s")
        return replace(feature, value_type="timestamp" if is_time else "number", time_unit=unit)

    return replace(ensemble, features=[typed(*pair) for pair in enumerate(ensemble.features)])


def _time_unit(lowest: float, highest: float) -> str | None:
    """The one unit, if any, in which cuts from lowest to highest are plausible dates."""
    for unit, per_second in PER_SECOND.items():
        low, high = lowest / per_second, highest / per_second
        if low > EARLIEST and high < LATEST and max(-low, high) > NEAREST:
            return unit
    return None
