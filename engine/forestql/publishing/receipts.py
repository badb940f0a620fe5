"""A database's record of the models and tables that were published into it, so that only those are ever replaced."""

import hashlib
from pathlib import Path

from forestql.duck.quoting import identifier
from forestql.duck.session import Session
from forestql.publishing.publication import Publication, Table

RECEIPTS = "fql_private.receipts"


class Receipts:
    """Those of one store. A receipt holds a version, and so no longer counts once its subject has been changed."""

    def __init__(self, session: Session, publication: Publication) -> None:
        self._session = session
        # A store is known by its path, since its id changes with each write. Readers are not shown the path.
        path = Path(publication.store_path).resolve() if publication.store_path else ""
        self._source = hashlib.sha256(str(path).encode()).hexdigest()[:16]
        session.run(f"create table if not exists {RECEIPTS} (source varchar, subject varchar, version varchar)")

    def models(self) -> set[str]:
        """The names of the models that came from this store."""
        rows = self._session.run("select model, model_id from fql.models")
        return {name for name, model_id in rows if self._has(f"model {name}", model_id)}

    def covers(self, table: Table) -> bool:
        """Whether the table of this name came from this store, and still has the rows that it came with."""
        return self._has(_subject(table), self._digest(table))

    def record(self, models: dict[str, str], tables: list[Table]) -> None:
        """Record these models, given as names and ids, and these tables."""
        versions = {f"model {name}": model_id for name, model_id in models.items()}
        versions |= {_subject(table): self._digest(table) for table in tables}
        for subject, version in versions.items():
            self._session.run(f"delete from {RECEIPTS} where subject = ?", subject)
            self._session.run(f"insert into {RECEIPTS} values (?, ?, ?)", self._source, subject, version)

    def _has(self, subject: str, version: str) -> bool:
        return (self._source, version) in self._session.run(
            f"select source, version from {RECEIPTS} where subject = ?", subject
        )

    def _digest(self, table: Table) -> str:
        name = identifier(self._session.catalog, table.schema, table.name)
        return self._session.run(f"select concat(count(*), ' ', sum(hash(*columns(*)))) from {name}")[0][0]


def _subject(table: Table) -> str:
    return f"table {table.full_name.lower()}"
