"""The checks of an imported model against its library: on made-up rows, and on the user's sample."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from forestql.duck.session import Session
from forestql.errors import ForestQLError
from forestql.importers.comparison import Comparison, raw_features
from forestql.importers.library_inputs import input_frame
from forestql.importers.probes import probe_values
from forestql.importers.unusual_inputs import Findings, try_unusual_inputs
from forestql.model.compiled import CompiledModel
from forestql.model.ensemble import Ensemble
from forestql.names import locate
from forestql.rows.any_rows import open_source
from forestql.rows.binding import BoundRows, names_for
from forestql.rows.source import Expected
from forestql.rows.values import is_time


def verify(ensemble: Ensemble, paths: pa.Table, model: CompiledModel, *, is_own: bool) -> Findings:
    """Refuse a stored model that predicts differently from its library, and find which kinds of input it can follow."""
    both, probes = Comparison(ensemble, model), probe_values(ensemble, paths)
    if detail := both.disagreement(both.frame(probes)):
        raise ForestQLError(
            f"This {ensemble.estimator} was not added: its trees, as imported, predict differently from "
            f"{ensemble.library} {ensemble.library_version} ({detail}). It has a setting or an overridden method "
            "that forestql does not know."
        )
    return try_unusual_inputs(both, probes, is_own=is_own)


class Sample:
    """Real rows that the user gave to `add`. They are read once, and never stored."""

    def __init__(self, rows: Any, ensemble: Ensemble, session: Session) -> None:
        features = raw_features(ensemble)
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
        both = Comparison(ensemble, model)
        if detail := both.disagreement(self._for_library(ensemble, model, values), both.linked(model, values)):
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
