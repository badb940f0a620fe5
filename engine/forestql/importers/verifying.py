"""The check of an imported model: rows go through forestql's own reader and trees, and through the model given."""

import warnings
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from forestql.duck.session import Session
from forestql.errors import ForestQLError
from forestql.importers.library_inputs import PartialFeature, input_frame, values_within
from forestql.importers.probes import probe_values
from forestql.model.columns import is_within, raw_columns
from forestql.model.compiled import CompiledModel
from forestql.model.ensemble import Ensemble, Feature
from forestql.names import locate
from forestql.rows.any_rows import open_source
from forestql.rows.binding import BoundRows, names_for
from forestql.rows.frames import from_pandas, from_sparse
from forestql.rows.source import Expected, Source
from forestql.rows.values import is_time

SPARSE_PROBES = 100
TINY = 1e-30  # LightGBM reads smaller numbers as zero, but only in dense rows.


class Predicted(NamedTuple):
    """Predictions, rows by outputs, and how far a composite link may have magnified the library's rounding in each."""

    values: np.ndarray
    slack: np.ndarray | float


class Findings(NamedTuple):
    """How the library reads unusual kinds of input, as the store must record it."""

    follows_float32: bool
    arrow_precision: str | None  # As in fql.models.
    takes_none: bool
    follows_sparse: bool
    follows_short_integers: bool
    follows_booleans: bool
    refused_numbers: dict[str, list[tuple[float, float]]]  # By feature.


def verify(ensemble: Ensemble, paths: pa.Table, model: CompiledModel, *, is_own: bool) -> Findings:
    """Refuse a stored model that predicts differently from its library, and find which kinds of input it can follow."""
    probes = probe_values(ensemble, paths)
    _check_probes(ensemble, probes, model)
    follows_float32, arrow_precision = True, None
    if any(column.scaler for column in model.columns):
        follows_float32 = _follows_float32(ensemble, probes, model)
        if follows_float32:
            arrow_precision = _arrow_precision(ensemble, probes, model)
    return Findings(
        follows_float32,
        arrow_precision,
        takes_none=is_own or _takes_none(ensemble, probes, model),
        follows_sparse=_follows_sparse(ensemble, probes, model),
        follows_short_integers=not ensemble.has_probed_steps or _follows_short_integers(ensemble, probes, model),
        follows_booleans=not ensemble.has_probed_steps or _follows_booleans(ensemble, probes, model),
        refused_numbers={
            feature.name: ranges
            for feature in _raw(ensemble)
            if isinstance(feature, PartialFeature) and (ranges := _refused_numbers(ensemble, feature, probes))
        },
    )


def _refused_numbers(ensemble: Ensemble, feature: PartialFeature, probes: np.ndarray) -> list[tuple[float, float]]:
    """The ranges that must be an error. Whether a step's infinity is one depends on the estimator, so it is asked."""
    frame = _probe_frame(ensemble, probes[:, -1:])

    def is_refused(number: float) -> bool:
        frame[feature.input_position] = number
        try:
            with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
                ensemble.predict(ensemble.native(frame))
        except Exception:  # Each library has classes of its own.
            return True
        return False

    def is_all_refused(low: float, high: float) -> bool:
        numbers = np.array(values_within(low, high))
        numbers = numbers[~is_within(numbers, filter(None, [feature.placeholder]))]
        return len(numbers) > 0 and all(map(is_refused, numbers))

    return sorted({*feature.unfollowed, *(ends for ends in set(feature.undefined) if is_all_refused(*ends))})


def _probe_frame(ensemble: Ensemble, probes: np.ndarray, *, floats: bool = False) -> pd.DataFrame:
    """One column per input. Made-up values might not go through the SQL of derived columns, so it gets real ones."""
    frame = input_frame(ensemble.features, ensemble.n_inputs, probes, floats=floats)
    if ensemble.sample is not None:
        real = ensemble.sample.sample(len(frame), replace=True, random_state=0, ignore_index=True)
        made_up = {feature.input_position for feature in ensemble.features if not feature.is_input}
        for position in set(range(ensemble.n_inputs)) - made_up:
            frame[position] = real.iloc[:, position]
    return frame


def _check_probes(ensemble: Ensemble, probes: np.ndarray, model: CompiledModel) -> None:
    frame = _probe_frame(ensemble, probes)
    if detail := _disagreement(ensemble, frame, _predicted(ensemble, model, _as_rows(frame, model))):
        raise ForestQLError(
            f"This {ensemble.estimator} was not added: its trees, as imported, predict differently from "
            f"{ensemble.library} {ensemble.library_version} ({detail}). It has a setting or an overridden method "
            "that forestql does not know."
        )


def _follows_float32(ensemble: Ensemble, probes: np.ndarray, model: CompiledModel) -> bool:
    """Whether the model agrees with its library when the numbers are float32, all of them or only some scalers'."""
    floats = _probe_frame(ensemble, probes, floats=True)
    frames = [floats]
    scalers = sorted({feature.scaler for feature in ensemble.features if feature.scaler})
    if len(scalers) > 1:  # A later step may join the columns of several in one array.
        for half in (set(scalers[::2]), set(scalers[1::2])):
            doubles = [each.input_position for each in _raw(ensemble) if each.scaler in half]
            frames.append(floats.astype(dict.fromkeys(doubles, float)))
    with suppress(ForestQLError):  # A step may overflow in float32.
        return not any(
            _disagreement(ensemble, frame, _predicted(ensemble, model, _as_rows(frame, model))) for frame in frames
        )
    return False


def _follows_short_integers(ensemble: Ensemble, probes: np.ndarray, model: CompiledModel) -> bool:
    """Whether the Pipeline's steps compute with short integers as with doubles. NumPy's functions do not."""
    frame, random = _probe_frame(ensemble, probes), np.random.default_rng(0)
    positions = [each.input_position for each in _raw(ensemble) if each.scaler and not each.is_input]
    whole = frame[positions].fillna(1).round().to_numpy() + random.integers(2, size=(len(frame), len(positions)))
    for kind in (np.int8, np.int16):
        frame[positions] = whole.clip(np.iinfo(kind).min, np.iinfo(kind).max).astype(kind)
        with suppress(ForestQLError):  # The Pipeline refuses some of these numbers.
            if _disagreement(ensemble, frame, _predicted(ensemble, model, _as_rows(frame, model))):
                return False
    return True


def _follows_booleans(ensemble: Ensemble, probes: np.ndarray, model: CompiledModel) -> bool:
    """The same for booleans, whose logarithm NumPy takes in float16."""
    frame = _probe_frame(ensemble, probes)
    scaled = [each for each in _raw(ensemble) if each.scaler and not each.is_input]
    for feature in scaled:
        if not is_within(np.array([0.0, 1.0]), feature.undefined if isinstance(feature, PartialFeature) else ()).any():
            frame[feature.input_position] = np.random.default_rng(feature.input_position).random(len(frame)) < 0.5
    with suppress(ForestQLError):  # The Pipeline takes no booleans.
        return not _disagreement(ensemble, frame, _predicted(ensemble, model, _as_rows(frame, model)))
    return True


def _arrow_precision(ensemble: Ensemble, probes: np.ndarray, model: CompiledModel) -> str | None:
    """The precision in which the Pipeline scales an Arrow table of float32. Some imputers keep it; scalers do not."""
    frame = _probe_frame(ensemble, probes, floats=True)
    rows = _as_rows(frame, model)
    as_floats = _predicted(ensemble, model, rows)
    as_doubles = _predicted(ensemble, model, replace(rows, types=["double"] * rows.width))
    with suppress(ForestQLError, pa.ArrowException):  # The Pipeline takes only pandas, or has labels that Arrow lacks.
        table = pa.table(pd.DataFrame(ensemble.native(frame)))
        for precision, found in (("double", as_doubles), ("float32", as_floats)):
            if not _disagreement(ensemble, table, found):
                return precision
    return None


def _takes_none(ensemble: Ensemble, probes: np.ndarray, model: CompiledModel) -> bool:
    """Whether the library reads None among labels as it reads NaN. scikit-learn's imputers and encoders do not."""
    positions = [each.input_position for each in raw_columns(model.columns) if each.text_labels and each.allows_missing]
    if not positions:
        return True
    frame = _probe_frame(ensemble, probes)
    as_nan = _predicted(ensemble, model, _as_rows(frame, model))
    for position in positions:
        if pd.api.types.is_string_dtype(frame[position].dtype):
            frame[position] = frame[position].astype(object).where(frame[position].notna(), None)
    try:
        return not _disagreement(ensemble, frame, as_nan)
    except ForestQLError:
        return False


def _follows_sparse(ensemble: Ensemble, probes: np.ndarray, model: CompiledModel) -> bool:
    """Whether the model agrees with its library on a sparse matrix, if the library takes one."""
    if any(column.labels is not None for column in model.columns):
        return True
    if ensemble.sample is not None:
        return False
    dense = input_frame(ensemble.features, ensemble.n_inputs, probes[:, :SPARSE_PROBES]).to_numpy(float)
    is_stored = (np.random.default_rng(0).random(dense.shape) < 0.7) & (np.abs(dense) > TINY)
    matrix = sparse.csr_matrix(np.where(is_stored, dense, 0))
    try:
        return not _disagreement(
            ensemble, matrix, _predicted(ensemble, model, from_sparse(matrix, Expected.of(model.columns)))
        )
    except ForestQLError:
        return True


class Sample:
    """Real rows that the user gave to `add`. They are read once, and never stored."""

    def __init__(self, rows: Any, ensemble: Ensemble, session: Session) -> None:
        features = _raw(ensemble)
        numbers = [feature.name for feature in features if feature.labels is None]
        names = [feature.name for feature in features]
        source = open_source(
            rows, session, Expected(names, numbers, ensemble.absent_is_missing, ensemble.rounds_integer_arrays)
        )
        table = pa.concat_tables(source.read(range(source.width)))
        if not len(table):
            raise ForestQLError("rows= has no rows. Give a sample of the rows that the model takes, or leave it out.")
        self._rows = rows
        self._source = replace(source, read=lambda indices: [table.select(indices)], is_arrow_frame=False)
        self._indices = locate(names, names_for(source, features, ensemble.n_inputs))
        types = [table[index].type for index in self._indices]
        # By position, the features that are dates. A file of text cannot say.
        self.times = None if source.notation else {i: kind for i, kind in enumerate(types) if is_time(kind)}

    def check(self, ensemble: Ensemble, model: CompiledModel) -> None:
        """Refuse the model if it predicts these rows differently. Its Findings must have been recorded first."""
        bound = BoundRows(self._source, model.columns, ensemble.n_inputs, keyed=False)
        model, values = model.given_floats(bound.floats()), bound.whole().values()
        predictions = _linked(ensemble, model, values)
        if detail := _disagreement(ensemble, self._for_library(ensemble, model, values), predictions):
            raise ForestQLError(
                f"This {ensemble.estimator} was not added: on the rows given, forestql predicts differently from "
                f"{ensemble.library} {ensemble.library_version} ({detail}). Check that their columns have the types "
                "that the model was fitted on."
            )

    def _for_library(self, ensemble: Ensemble, model: CompiledModel, values: np.ndarray) -> Any:
        """The user's own objects wherever the library can take them, so that the two readings are independent."""
        if isinstance(self._rows, np.ndarray) or sparse.issparse(self._rows):
            return self._rows
        if ensemble.sample is not None:
            return ensemble.sample
        frame = input_frame(ensemble.features, ensemble.n_inputs, values, floats=bool(model.floats))
        if isinstance(self._rows, pd.DataFrame):
            for feature, index in zip(ensemble.features, self._indices, strict=True):
                frame[feature.input_position] = self._rows.iloc[:, index].reset_index(drop=True)
        return frame


def _as_rows(frame: pd.DataFrame, model: CompiledModel) -> Source:
    positions = [column.input_position for column in raw_columns(model.columns)]
    return from_pandas(frame[positions].set_axis(model.raw_names, axis=1))


def _raw(ensemble: Ensemble) -> list[Feature]:
    return [feature for feature in ensemble.features if feature.expression is None]


def _predicted(ensemble: Ensemble, model: CompiledModel, source: Source) -> Predicted:
    bound = BoundRows(source, model.columns, model.info["n_inputs"], keyed=False)
    model = model.given_floats(bound.floats())
    return _linked(ensemble, model, bound.whole().values())


def _linked(ensemble: Ensemble, model: CompiledModel, values: np.ndarray) -> Predicted:
    """XGBoost rounds to float32, and a steep stretch of an isotonic curve makes much more of that."""
    sums = model.sums(values)
    if not ensemble.composite_steps:
        return Predicted(model.steps(sums), 0.0)
    return Predicted(model.steps(sums), model.steps.error_bound(sums, ensemble.tolerance))


def _disagreement(ensemble: Ensemble, rows: Any, predicted: Predicted) -> str | None:
    """Say how the library's predictions differ from those found, if they do.

    `rows` is a frame of the model's inputs by position, or else what the library takes as it is.
    """
    found, slack = predicted
    try:
        with warnings.catch_warnings(action="ignore"):  # Of the unseen labels and missing values among the probes.
            native = ensemble.native(rows) if isinstance(rows, pd.DataFrame) else rows
            expected = np.asarray(ensemble.predict(native), float).reshape(len(found), -1)
    except Exception as error:  # Each library has classes of its own.
        raise ForestQLError(
            f"This {ensemble.estimator} was not added: it could not predict the rows that it was checked on. "
            f"{ensemble.library} says: {error}"
        ) from error
    if expected.shape != found.shape:
        return f"{found.shape[1]} outputs against {expected.shape[1]}"
    wrong = ~(np.abs(found - expected) <= slack + ensemble.tolerance * max(1.0, np.abs(expected).max()))
    if wrong.any():
        return f"{found[wrong][0]} against {expected[wrong][0]}, on {wrong.any(axis=1).sum()} of {len(found)} rows"
    return None
