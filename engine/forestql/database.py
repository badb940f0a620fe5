"""A store of models: the way in."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import duckdb

from forestql.checks.argument_types import Scalar, checked, checked_methods
from forestql.duck.opening import checkpoint, open_file, open_memory
from forestql.duck.session import Session
from forestql.errors import ForestQLError, listed, plain_errors
from forestql.forest import Forest
from forestql.names import names_of
from forestql.store import schema
from forestql.store.model_repository import Models
from forestql.store.result_tables import ResultTable

if TYPE_CHECKING:
    import pandas as pd


@checked
def connect(
    store: str | os.PathLike[str] | duckdb.DuckDBPyConnection | None = None,
    *,
    read_only: bool = False,
    progress: bool | None = None,
) -> Database:
    """Open a store.

    Parameters:
        store: The path of a DuckDB file, which is created if need be, or an open connection. By default, the store
            is in memory.
        read_only: Whether to leave the file as it is, which lets other programs read it too.
        progress: Whether long work shows a progress bar. By default, it does in a terminal or notebook.

    Returns:
        The store. Close it, or use it in a `with` block.

    Example:
        forestql.connect("empty.duckdb").close()
    """
    if not isinstance(store, str | os.PathLike | duckdb.DuckDBPyConnection | None):
        raise ForestQLError(f"A store is a path or a DuckDB connection, not a {type(store).__name__}.")
    return Database(store, read_only=read_only, progress=progress)


@checked_methods
class Database:
    """The models in one DuckDB database. `db[name]` is a model; `in`, `len` and iteration go by name."""

    def __init__(
        self,
        store: str | os.PathLike[str] | duckdb.DuckDBPyConnection | None,
        *,
        read_only: bool,
        progress: bool | None,
    ) -> None:
        with ExitStack() as undo, plain_errors():
            if isinstance(store, duckdb.DuckDBPyConnection):
                self.connection = store
            elif store is None or store == ":memory:":
                self.connection = undo.enter_context(open_memory())
            else:
                self.connection = undo.enter_context(open_file(Path(store).expanduser(), read_only=read_only))
            self._session = Session(self.connection, read_only=read_only)
            undo.callback(self._session.close)
            schema.prepare(self._session)
            if self.connection is not store:
                undo.callback(checkpoint, self._session)
                if self._session.layer:
                    self.connection.execute("set search_path = ?", [self._session.search_path])
            self._closing = undo.pop_all()
        self._models = Models(self._session)
        self._progress = progress

    def add(
        self,
        model: Any,
        name: str = "model",
        *,
        rows: Any = None,
        derived: Mapping[str, str] | None = None,
        feature_names: Sequence[str] | None = None,
        target_names: str | Sequence[str] | None = None,
        positive: Scalar = None,
        missing: float | None = None,
        replace: bool = False,
        tags: Mapping[str, Any] | None = None,
        trust_pickle: bool = False,
        trust: str | Sequence[str] | None = None,
    ) -> Forest:
        """Import a fitted model, check it against its library's own predictions, and store it.

        Parameters:
            model: The object that you deploy, its file, or an MLflow folder or URI, such as `models:/churn/3`.
            name: Its name in the store.
            rows: A sample of real rows. They are checked too, and none of them is stored.
            derived: A dict with the SQL of each column that a Pipeline computes from others, such as `debt / income`.
            feature_names: The columns' names, for a model that was fitted on an array.
            target_names: The name of what it predicts, or of each target.
            positive: The class that a binary classifier is explained for. By default, the last.
            missing: The number that an XGBoost model was told to read as a missing value, which its file does not say.
            replace: Whether it may replace a model of this name. Stored results and annotations stay.
            tags: A dict that is kept in fql.models, to record such things as the run that trained the model.
            trust_pickle: Whether to load a pickle or joblib file, which can run any code.
            trust: Classes and functions that a .skops file may use, beyond those that forestql knows.

        Returns:
            The model's `Forest`.

        Example:
            db.add(model, "challenger", rows=customers, tags={"run": "41"})
        """
        from forestql.importers import import_model, user_options
        from forestql.importers.hints import Hints
        from forestql.importers.model_sources import open_model

        self._models.require_free(name, replace=replace)
        loaded = open_model(model, trust_pickle=trust_pickle, trust=names_of(trust))
        if hasattr(rows, "read_all"):  # An Arrow stream can be read once, but the importer and the check both read it.
            rows = rows.read_all()
        hints = Hints(missing, rows, self._session, feature_names or loaded.feature_names, derived=derived)
        imported = loaded.with_names(import_model(loaded.model, hints))
        ensemble = user_options.apply(imported, feature_names, target_names, positive)
        self._models.add(name, ensemble, replace=replace, rows=rows, tags=loaded.tags | dict(tags or {}))
        return self[name]

    def fit(
        self,
        rows: Any,
        target: str,
        name: str | None = None,
        *,
        drop: str | Sequence[str] | None = None,
        task: str | None = None,
        trees: int = 100,
        seed: int = 0,
        positive: Scalar = None,
        replace: bool = False,
    ) -> pd.DataFrame:
        """Fit a seeded random forest on a table as it is, text and missing values included, and add it.

        Parameters:
            rows: The training rows, in any form that `Forest` takes.
            target: The column to predict.
            name: The model's name in the store. By default, the target's.
            drop: Columns to leave out.
            task: "classification" or "regression". By default, the target's values decide.
            trees: The number of trees.
            seed: Seeds the forest.
            positive, replace: As in `add`.

        Returns:
            One row, with the out-of-bag score.

        Example:
            db.fit("customers", "monthly_fee", "fee", drop="churned", trees=10)
        """
        from forestql.fitting.random_forest import fit_forest
        from forestql.importers import user_options
        from forestql.rows.any_rows import open_source
        from forestql.rows.source import Expected

        name = target if name is None else name
        with self._session.lock:
            self._models.require_free(name, replace=replace)
            source, threads = open_source(rows, self._session, Expected([target])), self._session.threads
            fit = fit_forest(source, target, names_of(drop), task, trees=trees, seed=seed, threads=threads)
            self._models.add(name, user_options.apply(fit.ensemble, None, None, positive), replace=replace, is_own=True)
        added = self._session.frame("select model, task, n_trees, n_features from fql.models where model = ?", name)
        return added.assign(**fit.summary)

    def remove(self, name: str) -> None:
        """Take a model out of the store. Its stored results, annotations and row of fql.versions stay.

        Parameters:
            name: The model's name.

        Example:
            db.remove("fee")
        """
        self._models.remove(name)

    def drop_result(self, name: str, period: Scalar = None) -> None:
        """Drop a stored result together with its record in fql.runs.

        Parameters:
            name: The result's table.
            period: Drop only this period.

        Example:
            forest.predict("customers", "customer_id", into="scores")
            db.drop_result("scores")
        """
        with self._session.lock:
            ResultTable(self._session, name, replace=True).drop(period)

    def models(self) -> pd.DataFrame:
        """List the models, as the rows of fql.models.

        Example:
            db.models()
        """
        return self._session.frame("from fql.models order by model")

    def model(self, name: str | None = None) -> Forest:
        """Get a model's `Forest`, as `db[name]` does.

        Parameters:
            name: The model's name. It may be left out if the store has only one.

        Example:
            db.model("churn")
        """
        if name is None:
            names = self._models.names()
            if len(names) != 1:
                raise ForestQLError(f"Say which model (--model). The store has: {listed(names)}.")
            name = names[0]
        return self[name]

    def sql(self, query: str, parameters: Sequence[Any] | Mapping[str, Any] | None = None) -> pd.DataFrame:
        """Run any SQL, and return its result as a DataFrame.

        Parameters:
            query: One or more statements.
            parameters: A list with a value for each `?` in the query, or a dict with one for each `$name`.

        Example:
            db.sql("from fql.reasons('churn_why') where row_key = ?", [1042])
        """
        return self._session.users_query(query, parameters)

    def publish(
        self,
        target: str | os.PathLike[str],
        *,
        tables: str | Sequence[str] | None = None,
        schema: str | None = None,
        results: bool = True,
        install: bool = False,
        views_over: str | None = None,
        key: str | None = None,
        keep: str | Sequence[str] | None = None,
        scale: str = "score",
        model: str | None = None,
    ) -> pd.DataFrame:
        """Deliver the public relations and stored results, in place of the target's previous publication.

        Parameters:
            target: A snapshot (`x.duckdb`), a folder for Parquet files, or `postgresql://user@host/database`.
            tables: Your own tables and views to deliver too. No others are.
            schema: The schema in PostgreSQL. By default, fql.
            results: Whether stored results go even if `tables` does not name them.
            install: Whether to put the models and macros inside an existing DuckDB database, beside its own tables.
                Stored results then go only if `tables` names them.
            views_over: A table in PostgreSQL that gets live views of its rows' scores, explanations and reasons. Every
                later publication updates them.
            key: That table's column that identifies each row.
            keep, scale: For those views, as in `Forest.explain`.
            model: The model for those views, if the store has several.

        Returns:
            One row per table.

        Example:
            db.publish("lake", tables="accounts")
        """
        from forestql.publishing import publish
        from forestql.publishing.postgres_views import Request, Views

        request = None
        if views_over is not None and key is not None:
            request = Request(self.model(model).name, views_over, key, names_of(keep), scale)
        elif (views_over, key, keep, scale, model) != (None, None, None, "score", None):
            raise ForestQLError("Views need both a table and its key: views_over= and key= (--views-over and --key).")
        views = Views(self._session, self._models.compiled, request)
        with self._session.lock:
            return publish(
                self._session, os.fspath(target), tables, schema, views, installs=install, with_results=results
            )

    def close(self) -> None:
        """Write everything to the file and let go of it. A connection that was passed in stays open.

        Example:
            forestql.connect().close()
        """
        with self._session.lock:
            if not self._session.is_inherited:
                self._closing.close()

    def __getitem__(self, name: str) -> Forest:
        return Forest(name, self._session, self._models, self._progress)

    def __contains__(self, name: object) -> bool:
        return name in self._models.names()

    def __iter__(self) -> Iterator[str]:
        return iter(self._models.names())

    def __len__(self) -> int:
        return len(self._models.names())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<forestql.Database {self._session.path or 'in memory'}>"

    def _repr_html_(self) -> str:
        from forestql.report.notebook import database_html

        return database_html(self._session)
