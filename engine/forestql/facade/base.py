"""What all of Forest's methods stand on."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from forestql.duck.session import Session
from forestql.errors import ForestQLError
from forestql.execution.sinks import Into
from forestql.store.model_repository import Models

if TYPE_CHECKING:
    import pandas as pd

    from forestql.execution.job import Job


class StoredModel:
    def __init__(self, name: str, session: Session, models: Models, progress: bool | None) -> None:
        self.name = name
        self._session, self._models, self._progress = session, models, progress

    def _query(self, sql: str, *values: Any) -> pd.DataFrame:
        """`$1` is the model's name."""
        with self._session.lock:
            self._models.identity(self.name)
            result = self._session.frame(sql, self.name, *values)
        result.attrs["model"] = self.name
        return result

    def _require_feature(self, feature: str) -> None:
        [(fault,)] = self._session.run("select fql_private.feature_error(?, ?::varchar, null)", self.name, feature)
        if fault:
            self._models.identity(self.name)  # A missing model is the cause, if there is one.
            raise ForestQLError(fault)

    @contextmanager
    def _job(self, kind: str, into: Into, replace: bool = False) -> Iterator[Job]:
        from forestql.execution.job import Job

        with self._session.lock:
            model = self._models.compiled(self.name)
            with Job(self._session, model, kind, into=into, replace=replace, progress=self._progress) as job:
                yield job
