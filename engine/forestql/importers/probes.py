"""Made-up rows that sit on a model's boundaries, for checking it against its library."""

import numpy as np
import pyarrow as pa

from forestql.importers.library_inputs import PartialFeature, placeholder_values
from forestql.model.columns import KEYED_TYPES
from forestql.model.doubles import FLOAT32_MAX
from forestql.model.ensemble import Ensemble, Feature

PROBES = 600
ROUNDING = 1e-6  # More, in proportion, than a cast to float32 moves a probe.


def probe_values(ensemble: Ensemble, paths: pa.Table) -> np.ndarray:
    """Probes, as features by rows. Each row heads for a random leaf, on the first or last double of each range."""
    random, nodes = np.random.default_rng(0), ensemble.nodes
    usable = np.flatnonzero((nodes.left >= 0) & (np.abs(nodes.boundary) < FLOAT32_MAX))
    usable = usable[np.argsort(nodes.feature[usable], kind="stable")]
    cuts = np.split(nodes.boundary[usable], np.searchsorted(nodes.feature[usable], range(1, len(ensemble.features))))
    values = np.array([_draw(feature, own, random) for feature, own in zip(ensemble.features, cuts, strict=True)])

    leaves = paths["tree"].to_numpy().astype(np.int64) << 32 | paths["leaf"].to_numpy()
    chosen = random.choice(leaves, PROBES if len(leaves) else 0)
    starts, stops = np.searchsorted(leaves, chosen), np.searchsorted(leaves, chosen, side="right")
    # The conditions of all the chosen leaves, one leaf after another, and the probe that each belongs to.
    lengths = stops - starts
    row = np.repeat(np.arange(len(chosen)), lengths)
    within_leaf = np.arange(len(row)) - (np.cumsum(lengths) - lengths)[row]
    conditions = paths.take(starts[row] + within_leaf)
    low, high = conditions["low"].to_numpy(), conditions["high"].to_numpy()
    take_low = np.isinf(high) | (np.isfinite(low) & (random.random(len(row)) < 0.5))
    edge = np.where(take_low, np.nextafter(low, np.inf), high)
    usable = np.abs(edge) < FLOAT32_MAX
    values[np.array(conditions["feature"].combine_chunks().indices)[usable], row[usable]] = edge[usable]

    for feature, own in zip(ensemble.features, values, strict=True):
        missing_values = [np.nan] if feature.allows_missing else []
        missing_values += placeholder_values(feature)
        if missing_values:
            rows = np.flatnonzero(random.random(PROBES // 2) < 0.2)
            own[rows] = random.choice(missing_values, len(rows))
        for low, high in feature.undefined if isinstance(feature, PartialFeature) else ():
            own[(low - abs(low) * ROUNDING <= own) & (own <= high + abs(high) * ROUNDING)] = feature.typical
    return values


def _draw(feature: Feature, cuts: np.ndarray, random: np.random.Generator) -> np.ndarray:
    if feature.labels is not None:
        # The made-up unseen label need not look like a date or a band, which the reader would refuse.
        with_unseen = feature.allows_unseen and feature.value_type not in KEYED_TYPES
        codes = len(feature.labels) + 1 if with_unseen else len(feature.labels)
        return random.integers(codes, size=PROBES).astype(float) if codes else np.full(PROBES, np.nan)
    drawn = random.choice(cuts, PROBES) if len(cuts) else np.full(PROBES, feature.typical)
    return np.where(random.random(PROBES) < 0.5, drawn, np.nextafter(drawn, np.inf))
