"""Rewriting splits on transformed columns as splits on the user's own."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from forestql.errors import ForestQLError
from forestql.importers.hints import Hints
from forestql.importers.library_inputs import FLOAT32_OVERFLOW, PartialFeature, can_be_unseen, placeholder_values
from forestql.importers.pipelines import fallback, refusals
from forestql.importers.pipelines.bisection import FLOAT32_NOISE
from forestql.importers.pipelines.chains import TooManyCopies, with_chains
from forestql.importers.pipelines.columns import Traced
from forestql.importers.pipelines.crossings import Crossings
from forestql.importers.pipelines.derived import Derivation
from forestql.importers.pipelines.preprocessing import Preprocessing
from forestql.importers.pipelines.sample import columns_of, pipeline_inputs, read_sample
from forestql.importers.pipelines.scalers import preimage, undo_all
from forestql.importers.quiet import printing_to_stderr
from forestql.importers.refused_numbers import refused_ranges
from forestql.model.doubles import float32_boundary, shortest_between
from forestql.model.ensemble import Ensemble, Feature, Nodes


def fold(final: Ensemble, steps: Sequence[Any], estimator: Any, hints: Hints) -> Ensemble:
    try:
        if hints.derived:
            return _folded_with_derived(final, steps, estimator, hints)
        return _folded(final, Preprocessing(steps, final, estimator, hints))
    except refusals.Unfoldable as refusal:
        raise ForestQLError(f"{refusal}\n\n{fallback.advice(steps, final, refusal.output_names)}") from None


def _folded_with_derived(final: Ensemble, steps: Sequence[Any], estimator: Any, hints: Hints) -> Ensemble:
    """Fold with each derived column as one more input, after the user's own."""
    names, n_inputs = pipeline_inputs(steps, estimator, hints)
    if names is None or (rows := read_sample(hints, names)) is None:
        raise ForestQLError("derived= needs a Pipeline that was fitted on named columns, and rows= to check it on.")
    texts = dict(hints.derived or {})
    sample = columns_of(rows, names, n_inputs)
    inputs = pd.DataFrame({name: sample.get(at, np.nan) for at, name in enumerate(names)}).reset_index(drop=True)
    derivation = Derivation(list(steps), inputs)
    while True:
        try:
            preprocessing = Preprocessing(derivation.steps, final, estimator, replace(hints, rows=derivation.rows))
            break
        except refusals.Derives as error:
            if not set(error.outputs.values()) <= texts.keys() - set(derivation.rows.columns):
                raise
            derivation.supply(error.step, error.outputs, texts)
    folded, sql = _folded(final, preprocessing), {each.name: each.sql for each in derivation.expressions}
    features = [
        replace(_with_refused_numbers(each, preprocessing, estimator), expression=sql[each.name])
        if each.name in sql
        else each
        for each in folded.features
    ]
    return replace(folded, features=features, n_inputs=n_inputs, sample=inputs)


def _with_refused_numbers(derived: Feature, preprocessing: Preprocessing, estimator: Any) -> Feature:
    """A derived feature, with the numbers that the later steps or the estimator refuse.

    Only this copy of the steps can be given such a number. Ordinary rows lead to infinity, through a division by zero,
    and to numbers that are too large for float32, so those are tried too.
    """
    if derived.labels is not None:
        return derived

    @printing_to_stderr()
    def predict(number: float) -> None:
        row = preprocessing.usual_row()
        row[derived.input_position] = number
        estimator.predict(preprocessing.transform(row))

    too_large = [
        preimage(column.scalers if column.keeps_numbers else (), *ends)
        for column in preprocessing.columns
        if column.source == derived.input_position
        for ends in [(-np.inf, -FLOAT32_OVERFLOW), (FLOAT32_OVERFLOW, np.inf)]
    ]
    refused = refused_ranges(derived, predict, [(-np.inf, -np.inf), (np.inf, np.inf), *filter(None, too_large)])
    return replace(PartialFeature(**vars(derived)), refused=tuple(refused))


def _folded(final: Ensemble, preprocessing: Preprocessing) -> Ensemble:
    features = _with_refusals(preprocessing, final)
    nodes = _rewritten(final, preprocessing, features, floats=False)
    is_scaled = any(feature.scaler for feature in features)
    float_nodes = _rewritten(final, preprocessing, features, floats=True) if is_scaled else None

    # Change sides where the lowest numbers go right, so that a falling function or an is-missing split has one form.
    swap = (nodes.left >= 0) & (nodes.boundary == -np.inf)
    swap[list(nodes.right_labels)] = False
    swap[list(preprocessing.crossings)] = [own.starts_right for own in preprocessing.crossings.values()]
    has_no_cut = swap & (nodes.boundary == -np.inf)
    for each in filter(None, (nodes, float_nodes)):
        each.left[swap], each.right[swap], each.boundary[has_no_cut] = each.right[swap], each.left[swap], np.inf
        each.missing_right[swap] ^= True
        each.special_side[swap] ^= True
    if chained := {row: own for row, own in preprocessing.crossings.items() if len(own.boundary) > 1}:
        try:
            nodes, float_nodes = with_chains(nodes, float_nodes or nodes, chained)
        except TooManyCopies:
            sources = [
                preprocessing.sources[features[each].input_position] for each in set(nodes.feature[list(chained)])
            ]
            raise refusals.too_many_copies(sources[0].changed_by, [source.name for source in sources]) from None
    return replace(
        final,
        features=features,
        n_inputs=preprocessing.n_inputs,
        nodes=nodes,
        float_nodes=float_nodes,
        has_probed_steps=any(source.changed_by for source in preprocessing.sources),
        named=preprocessing.names is not None,
        native=preprocessing.native,
        absent_is_missing=final.absent_is_missing and preprocessing.keeps_absent_entries(),
        rounds_integer_arrays=final.rounds_integer_arrays and preprocessing.keeps_integers(),
    )


def _rewritten(final: Ensemble, preprocessing: Preprocessing, features: list[Feature], *, floats: bool) -> Nodes:
    """The splits on the user's own columns, which are float32 if `floats`."""
    owner = {feature.input_position: position for position, feature in enumerate(features)}
    old = preprocessing.nodes
    splits = np.flatnonzero(old.left >= 0)
    splits = splits[np.argsort(old.feature[splits], kind="stable")]
    indices, starts = np.unique(old.feature[splits], return_index=True)
    trials = dict(enumerate(map(_trial_values, features)))
    outcomes = preprocessing.outcomes(trials, indices, floats=floats)

    changing = ["left", "right", "feature", "threshold", "boundary", "missing_right"]
    new = replace(old, **{name: getattr(old, name).copy() for name in changing}, right_labels={})
    new.special_right = special_right = old.special_side.copy()
    for index, rows in zip(indices.tolist(), np.split(splits, starts[1:]), strict=False):
        column, own = preprocessing.columns[index], final.features[index]
        feature = features[owner[column.source]]
        values = outcomes[index][: len(trials[owner[column.source]])]
        distinct, which = _turns(old, rows, own, values.mask(values == 0) if preprocessing.zero_is_missing else values)
        new.feature[rows] = owner[column.source]
        new.missing_right[rows], special_right[rows] = distinct[which, 0], distinct[which, 1]
        if feature.labels is not None:
            new.right_labels |= {row: distinct[each, 2:] for row, each in zip(rows.tolist(), which, strict=True)}
        elif rows[0] in preprocessing.crossings:
            _take_first_crossings(new, rows, preprocessing.crossings, floats=floats)
        elif not column.keeps_numbers:  # A missing indicator: all numbers go one way.
            new.boundary[rows] = np.where(distinct[which, 2], -np.inf, np.inf)
        elif column.scalers:
            move_cuts = _move_float_cuts if floats else _move_cuts
            move_cuts(new, rows[np.isfinite(old.boundary[rows])], column)
    return new


def _with_refusals(preprocessing: Preprocessing, final: Ensemble) -> list[Feature]:
    """The features, each marked with whether the Pipeline itself takes a missing value and an unseen label."""
    features = preprocessing.features
    with_missing = preprocessing.accepts(dict.fromkeys(range(len(features)), np.nan))
    with_unseen = preprocessing.accepts(
        {at: len(each.labels) for at, each in enumerate(features) if each.labels is not None and each.allows_unseen}
    )
    as_numbers = {
        column.source
        for column, own in zip(preprocessing.columns, final.features, strict=True)
        if column.keeps_numbers and own.labels is None
    }
    for position in with_unseen:
        if features[position].input_position in as_numbers:
            raise refusals.Unfoldable(
                f"The Pipeline reads {features[position].name!r} both as a number and as labels. Give it a copy of "
                "the column for each use."
            )
    return [
        replace(
            feature,
            allows_missing=position in with_missing,
            allows_unseen=position in with_unseen and can_be_unseen(feature.labels or ()),
        )
        for position, feature in enumerate(features)
    ]


def _trial_values(feature: Feature) -> np.ndarray:
    """A missing value, the special value, then each label or one ordinary number. What is refused is left ordinary."""
    if feature.labels is None:
        special = placeholder_values(feature)[-1] if feature.placeholder else feature.typical
        ordinary = [2 * abs(special) + 1 if feature.placeholder and special == feature.typical else feature.typical]
    else:
        ordinary = list(range(len(feature.labels)))
        first_label = 0 if ordinary else np.nan
        special = len(ordinary) if feature.allows_unseen else first_label
    return np.array([np.nan if feature.allows_missing else special, special, *ordinary], float)


def _turns(nodes: Nodes, rows: np.ndarray, feature: Feature, values: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Whether each value goes right at these splits on one column: the distinct patterns, and each split's."""
    is_missing = values.isna().to_numpy()
    if feature.labels is not None:
        codes = pd.Index(feature.labels, dtype=object).get_indexer(values.astype(object))
        turns = np.array([np.append(nodes.right_labels[row], nodes.special_side[row])[codes] for row in rows.tolist()])
        return np.where(is_missing, nodes.missing_right[rows, None], turns), np.arange(len(rows))
    numbers = values.to_numpy(float, na_value=np.nan)
    low, high = feature.placeholder or (np.nan, np.nan)
    # Cuts that fall between the same two values act alike.
    rank = np.searchsorted(np.sort(numbers[~is_missing]), nodes.boundary[rows], side="right")
    kinds = 4 * rank + 2 * nodes.missing_right[rows] + nodes.special_side[rows]
    _, first, which = np.unique(kinds, return_index=True, return_inverse=True)
    rows = rows[first, None]
    turns = np.where((low <= numbers) & (numbers <= high), nodes.special_side[rows], numbers > nodes.boundary[rows])
    return np.where(is_missing, nodes.missing_right[rows], turns), which


def _take_first_crossings(nodes: Nodes, rows: np.ndarray, crossings: dict[int, Crossings], *, floats: bool) -> None:
    for row in rows.tolist():
        own = crossings[row]
        if len(own.boundary):
            nodes.boundary[row] = own.float_boundary[0] if floats else own.boundary[0]
            nodes.threshold[row] = own.threshold[0]
        else:
            nodes.boundary[row] = np.inf


def _move_cuts(nodes: Nodes, rows: np.ndarray, column: Traced) -> None:
    threshold, noise = nodes.threshold[rows], np.abs(nodes.threshold[rows]) * FLOAT32_NOISE
    cuts = np.concatenate([nodes.boundary[rows], threshold - noise, threshold + noise])
    boundary, low, high = np.split(undo_all(column.scalers, cuts), 3)
    low, high = (np.where(np.isfinite(end), end, boundary) for end in (low, high))
    slack = 4 * np.spacing(np.abs(boundary))
    nodes.boundary[rows], nodes.threshold[rows] = boundary, shortest_between(low - slack, high + slack)


def _move_float_cuts(nodes: Nodes, rows: np.ndarray, column: Traced) -> None:
    last = undo_all([scaler.given_floats() for scaler in column.scalers], nodes.boundary[rows])
    nodes.boundary[rows] = np.where(np.isfinite(last), float32_boundary(last), last)
