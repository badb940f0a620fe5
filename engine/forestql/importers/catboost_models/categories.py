"""The labels of a CatBoost model. It keeps only their hashes, so the labels themselves come from the user's rows."""

import json
from typing import Any

import catboost
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from forestql.checks import limits
from forestql.duck.scalar_macros import spellings
from forestql.errors import ForestQLError, listed
from forestql.importers.catboost_models import json_form
from forestql.importers.catboost_models.json_form import Stored
from forestql.importers.hints import Hints
from forestql.importers.library_inputs import can_be_unseen
from forestql.importers.pipelines.sample import columns_of, pipeline_inputs, read_sample
from forestql.model.ensemble import Feature, input_names
from forestql.rows.frames import as_column
from forestql.rows.values import is_text

SAVED_LABELS = "forestql_labels"  # The key in a model's metadata for the labels that its JSON file listed.
HASH_MULTIPLIER = 0x4906BA494954CB65
EMPTY_KEY = 2**64 - 1  # An unused entry in a table of statistics.


def column_names(model: Any) -> list[str] | None:
    """The names that the model was fitted with. CatBoost numbers the columns of an array."""
    names = model.feature_names_
    return None if names == [str(position) for position in range(len(names))] else names


def keep_saved_labels(model: catboost.CatBoost, stored: Stored) -> None:
    """Keep the labels that a JSON file lists, which CatBoost forgets when it loads the file."""
    if json_form.has_lost_statistics(stored):
        raise ForestQLError(
            "CatBoost's JSON files lose the statistics of labels for all targets but one, so this file does not "
            "predict as the model did. Save the model as a .cbm file."
        )
    model.get_metadata()[SAVED_LABELS] = json.dumps(list(json_form.saved_hashes(stored)))


class Categories:
    """`pool` has every label that was found, with row i holding each column's label i, and then unseen labels."""

    def __init__(self, model: Any, hints: Hints) -> None:
        self.model = model
        self.names = input_names(column_names(model), len(model.feature_names_))
        self.positions: list[int] = model.get_cat_feature_indices()
        self._is_from_rows = hints.rows is not None
        self._found = self._find_labels(hints) if self.positions else {}
        self.pool = self._pool() if self.positions else None

    def feature(self, column: Stored, stored: Stored) -> tuple[Feature, np.ndarray, np.ndarray]:
        """A column as a feature, with each label's hash and row in the pool. The unseen label's row follows."""
        position = column["flat_feature_index"]
        name, found, hash_of = self.names[position], self._found[position], json_form.saved_hashes(stored)
        hashes = np.array([hash_of[_spelling(label)] for label in found], np.uint32).astype(np.int32)
        one_hot, with_statistics = set(column.get("values", ())), _hashes_with_statistics(column, stored)
        known = one_hot | with_statistics
        if absent := known - set(hashes.tolist()):
            raise _lacking_labels(name, len(absent), len(known), has_rows=self._is_from_rows)
        # Of a one-hot column, the model records only the labels that it splits on.
        keeps_all = self._is_from_rows and not with_statistics
        kept = np.flatnonzero(np.isin(hashes, list(known)) | keeps_all)
        labels = tuple(found[index] for index in kept)
        dtype = np.int64 if labels and type(labels[0]) is int else object  # CatBoost refuses labels that are floats.
        feature = Feature(
            name, position, labels, allows_missing=False, allows_unseen=can_be_unseen(labels), dtype=dtype
        )
        return feature, hashes[kept], np.append(kept, len(found))

    def _find_labels(self, hints: Hints) -> dict[int, list[Any]]:
        if hints.rows is None:
            saved = json.loads(self.model.get_metadata().get(SAVED_LABELS, "[]"))
            return dict.fromkeys(self.positions, sorted(saved))
        rows = _estimator_rows(self.model, hints)
        return {position: _labels(as_column(rows.iloc[:, position])) for position in self.positions}

    def _pool(self) -> catboost.Pool:
        n_rows = max(map(len, self._found.values())) + 1
        columns: dict[int, Any] = dict.fromkeys(range(len(self.names)), np.zeros(n_rows, np.float32))
        for position, labels in self._found.items():
            limits.enforce("labels in a column", len(labels))
            texts = [_spelling(label) for label in labels]
            unseen = "?" + max(texts, key=len, default="")
            columns[position] = np.array(texts + [unseen] * (n_rows - len(texts)), object)
        frame = pd.DataFrame(columns).set_axis(self.model.feature_names_, axis=1)
        return catboost.Pool(frame, cat_features=self.positions)

    def require_labels(self) -> None:
        if self.positions and not self._is_from_rows and not any(self._found.values()):
            raise ForestQLError(
                f"CatBoost keeps only hashes of the labels of {listed(self.names[i] for i in self.positions)}. Pass "
                "the training rows as rows= (--rows), so that forestql can read the labels from them."
            )


def _lacking_labels(name: str, n_absent: int, n_known: int, *, has_rows: bool) -> ForestQLError:
    return ForestQLError(
        f"{'The rows lack' if has_rows else 'The file lacks'} {n_absent:,} of the {n_known:,} labels that this "
        f"CatBoost model has for {name!r}, and it keeps only their hashes. Pass the training rows as rows= (--rows), "
        "or any rows that have every label, written as it was in training."
    )


def _spelling(label: Any) -> str:
    """The text that CatBoost hashes. True is 1."""
    return label if isinstance(label, str) else str(int(label))


def _labels(column: pa.ChunkedArray) -> list[Any]:
    """A column's distinct values, as the types that CatBoost takes: text, whole numbers or booleans."""
    values = pc.unique(column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column)
    values, kind = values.filter(pc.invert(values.is_null(nan_is_null=True))), values.type
    if pa.types.is_floating(kind) and all(value.is_integer() for value in values.to_pylist()):
        return sorted(map(int, values.to_pylist()))
    is_taken = is_text(kind) or pa.types.is_integer(kind) or pa.types.is_boolean(kind)
    return sorted((values if is_taken else spellings(values)["text"]).to_pylist())


def _hashes_with_statistics(column: Stored, stored: Stored) -> set[int]:
    """The labels in a column's tables of statistics, whose keys are signed hashes times the multiplier squared."""
    own = [{"cat_feature_index": column["feature_index"], "combination_element": "cat_feature_value"}]
    keys = {
        int(key)
        for identifier, table in (stored.get("ctr_data") or {}).items()
        if json.loads(identifier)["identifier"] == own
        for key in table["hash_map"][:: table["hash_stride"]]
    }
    inverse = pow(HASH_MULTIPLIER, -2, 2**64)
    hashes = np.array(list(keys - {EMPTY_KEY}), np.uint64) * np.uint64(inverse)
    return set(hashes.astype(np.int32).tolist())


def _estimator_rows(model: Any, hints: Hints) -> pd.DataFrame:
    """The user's rows as the model gets them, after any steps of a Pipeline."""
    names, n_inputs = column_names(model), len(model.feature_names_)
    if hints.steps:
        names, n_inputs = pipeline_inputs(hints.steps, model, hints)
    is_renamed = hints.feature_names and set(hints.feature_names) != set(names or ())
    wanted = hints.feature_names if is_renamed else names
    sample = read_sample(hints, wanted or ())
    assert sample is not None
    columns = columns_of(sample, wanted, n_inputs)
    dropped = dict.fromkeys(range(n_inputs), 1)  # The rows need not have the columns that a Pipeline drops.
    rows = pd.DataFrame(dropped | columns, sample.index).set_axis(names or range(n_inputs), axis=1)
    try:
        for step in hints.steps:
            rows = step.transform(rows)
    except Exception as error:  # A user's own step may raise anything.
        raise ForestQLError(f"The Pipeline's steps do not take the rows given as rows=: {error}") from error
    return rows.to_pandas() if hasattr(rows, "to_pandas") else pd.DataFrame(rows).infer_objects()
