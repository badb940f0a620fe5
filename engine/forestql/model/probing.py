"""The check of an imported model against its library, on rows made to sit on its boundaries."""

import warnings

import numpy as np
import pyarrow as pa

from forestql.errors import ForestQLError
from forestql.model.compiled import CompiledModel
from forestql.model.doubles import FLOAT32_MAX
from forestql.model.form import Ensemble, Feature
from forestql.model.inputs import input_frame

PROBES = 600


def check_against_library(ensemble: Ensemble, values: np.ndarray, model: CompiledModel) -> None:
    if detail := _disagreement(ensemble, values, model):
        raise ForestQLError(
            f"This {ensemble.estimator} was not added: its trees, as imported, predict differently from "
            f"{ensemble.library} {ensemble.library_version} ({detail}). It has a setting or an overridden method "
            "that forestql does not know."
        )


def follows_float32(ensemble: Ensemble, values: np.ndarray, model: CompiledModel) -> bool:
    """Whether the model agrees with its library when the numbers are float32, too."""
    scaled = tuple(position for position, column in enumerate(model.columns) if column.scaler)
    return not scaled or not _disagreement(ensemble, values.astype("f4").astype(float), model.given_floats(scaled))


def _disagreement(ensemble: Ensemble, values: np.ndarray, model: CompiledModel) -> str | None:
    frame = input_frame(ensemble.features, ensemble.n_inputs, values, floats=bool(model.floats))
    with warnings.catch_warnings(action="ignore"):  # Of the unseen labels and gaps that probes are made of.
        expected = ensemble.predict(ensemble.native(frame))
    found = model.link(model.scores(values))
    expected = np.asarray(expected, float).reshape(len(found), -1)
    if expected.shape != found.shape:
        return f"{found.shape[1]} outputs against {expected.shape[1]}"
    wrong = ~(np.abs(found - expected) <= ensemble.tolerance * max(1.0, np.abs(expected).max()))
    if wrong.any():
        return f"{found[wrong][0]} against {expected[wrong][0]}, on {wrong.any(axis=1).sum()} of {len(found)} rows"
    return None


def probe_values(ensemble: Ensemble, paths: pa.Table, count: int = PROBES) -> np.ndarray:
    """Features by rows. Each row heads for a random leaf, on the last or first double of its every range."""
    random, nodes = np.random.default_rng(0), ensemble.nodes
    usable = np.flatnonzero((nodes.left >= 0) & (np.abs(nodes.boundary) < FLOAT32_MAX))
    usable = usable[np.argsort(nodes.feature[usable], kind="stable")]
    cuts = np.split(nodes.boundary[usable], np.searchsorted(nodes.feature[usable], range(1, len(ensemble.features))))
    values = np.array(
        [_draw(feature, own, count, random) for feature, own in zip(ensemble.features, cuts, strict=True)]
    )

    leaves = paths["tree"].to_numpy().astype(np.int64) << 32 | paths["leaf"].to_numpy()
    chosen = random.choice(leaves, count if len(leaves) else 0)
    starts, stops = np.searchsorted(leaves, chosen), np.searchsorted(leaves, chosen, side="right")
    row = np.repeat(np.arange(len(chosen)), stops - starts)
    lines = paths.take(np.arange(len(row)) + np.repeat(stops - np.cumsum(stops - starts), stops - starts))
    low, high = lines["low"].to_numpy(), lines["high"].to_numpy()
    take_low = np.isinf(high) | (np.isfinite(low) & (random.random(len(row)) < 0.5))
    edge = np.where(take_low, np.nextafter(low, np.inf), high)
    usable = np.abs(edge) < FLOAT32_MAX
    values[np.array(lines["feature"].combine_chunks().indices)[usable], row[usable]] = edge[usable]

    for feature, own in zip(ensemble.features, values, strict=True):
        odd = [np.nan] * feature.allows_missing + list(feature.placeholder or ())
        if odd:
            rows = np.flatnonzero(random.random(count // 2) < 0.2)
            own[rows] = random.choice(odd, len(rows))
    return values


def _draw(feature: Feature, cuts: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    if feature.labels is not None:
        codes = len(feature.labels) + feature.allows_unseen
        return random.integers(codes, size=count).astype(float) if codes else np.full(count, np.nan)
    drawn = random.choice(cuts, count) if len(cuts) else np.full(count, feature.typical)
    return np.where(random.random(count) < 0.5, drawn, np.nextafter(drawn, np.inf))
