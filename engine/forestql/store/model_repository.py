"""Models in and out of a store."""

from __future__ import annotations

import json
import uuid
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from forestql.duck.arrow_tables import in_row_groups
from forestql.duck.clock import now
from forestql.duck.session import Session
from forestql.errors import ForestQLError
from forestql.store import schema
from forestql.store.loading import load_model

if TYPE_CHECKING:
    from forestql.importers.store_tables import Tables
    from forestql.importers.unusual_inputs import Findings
    from forestql.model.compiled import CompiledModel
    from forestql.model.ensemble import Ensemble


class Models:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._compiled: dict[str, tuple[str, CompiledModel]] = {}

    def names(self) -> list[str]:
        return [name for (name,) in self._session.run("select model from fql.models order by model")]

    def identity(self, name: str) -> str:
        """The model's id, or an error that lists the models there are."""
        if found := self._session.run("select model_id from fql.models where model = ?", name):
            return found[0][0]
        raise ForestQLError(self._session.run("select fql_private.model_error(?::varchar)", name)[0][0])

    def require_current(self, name: str, model_id: str) -> None:
        """Refuse to answer for a model that has been replaced or removed."""
        if self.identity(name) != model_id:
            raise ForestQLError(
                f"The model {name!r} has been replaced since this Forest was made. Get the new one with db[{name!r}]."
            )

    def require_free(self, name: str, *, replace: bool) -> None:
        self._session.require_writable()
        if not isinstance(name, str) or not name.strip():
            raise ForestQLError(f"A model's name must be some text, not {name!r}.")
        if not replace and name in self.names():
            raise ForestQLError(
                f"The store has a model {name!r} already. Choose another name, or pass replace=True (--replace)."
            )

    def add(
        self,
        name: str,
        ensemble: Ensemble,
        *,
        replace: bool,
        rows: Any = None,
        tags: Mapping[str, Any] | None = None,
        is_own: bool = False,
    ) -> None:
        """Write the model, read it back, and keep it only if it then predicts as its library does.

        A model that forestql fitted itself, `is_own`, is never run elsewhere, so its library's quirks do not count.
        """
        from forestql.importers import verifying
        from forestql.importers.store_tables import to_tables
        from forestql.importers.value_types import with_value_types

        session = self._session
        with schema.defining, session.transaction():
            self.require_free(name, replace=replace)
            sample = None if rows is None else verifying.Sample(rows, ensemble, session)
            ensemble = with_value_types(ensemble, sample.times if sample else None)
            tables = to_tables(ensemble)
            schema.delete_model(session, name)
            self._insert(name, tables)
            if tags:
                texts = {str(tag): None if value is None else str(value) for tag, value in tags.items()}
                self._update(name, "fql.models", "tags = ?", json.dumps(texts, ensure_ascii=False))
            findings = verifying.verify(ensemble, tables["fql.paths"], self.compiled(name), is_own=is_own)
            self._record(name, findings)
            if sample:
                sample.check(ensemble, self.compiled(name))
            schema.summarise(session, self.compiled(name))
            session.run("insert into fql.versions by name from fql_private.next_version(?)", name)

    def remove(self, name: str) -> None:
        with schema.defining, self._session.transaction():
            self.identity(name)
            schema.delete_model(self._session, name)
        self._compiled.pop(name, None)

    def compiled(self, name: str, current_id: str | None = None) -> CompiledModel:
        """The model laid out for the kernels, read once for each version. An id just checked saves asking again."""
        with self._session.lock:
            if name in self._compiled and self._compiled[name][0] == current_id:
                return self._compiled[name][1]
            model_id = self.identity(name)
            if name not in self._compiled or self._compiled[name][0] != model_id:
                self._compiled[name] = model_id, load_model(self._session, name)
            return self._compiled[name][1]

    def _insert(self, name: str, tables: Tables) -> None:
        for table, rows in tables.items():
            ours: dict[str, object] = {"model": name}
            if table == "fql.models":
                ours |= {"model_id": uuid.uuid4().hex, "added_at": now()}
            added = ", ".join(f"? as {column}" for column in ours)
            with self._session.exposing(fql_new=in_row_groups(rows)):
                self._session.run(f"insert into {table} by name select {added}, * from fql_new", *ours.values())

    def _record(self, name: str, findings: Findings) -> None:
        """Record how the library reads each kind of input, so that forestql follows it or refuses it."""
        if findings.arrow_precision:
            self._update(name, "fql.models", "arrow_precision = ?", findings.arrow_precision)
        if not findings.follows_float32:
            self._update(name, "fql.features", "allows_float32 = allows_float32 and scaler is null")
        if not findings.follows_short_integers:
            self._update(name, "fql.features", "allows_short_integers = scaler is null and not is_input")
        if not findings.follows_booleans:
            self._update(name, "fql.features", "allows_booleans = scaler is null")
        if not findings.takes_none:
            self._update(name, "fql.features", "allows_none = text_labels is not true")
        if not findings.follows_sparse:
            self._update(name, "fql.models", "absent_is_missing = null")
        for feature, ranges in findings.refused_numbers.items():
            assignment = "refused_numbers = case when feature = ? then ? else refused_numbers end"
            self._update(name, "fql.features", assignment, feature, json.dumps(ranges))

    def _update(self, name: str, table: str, assignment: str, *values: object) -> None:
        self._session.run(f"update {table} set {assignment} where model = ?", *values, name)
        self._compiled.pop(name, None)
