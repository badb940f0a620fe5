"""The schema in PostgreSQL that a publication goes to, within the publication's transaction."""

import zlib
from collections.abc import Iterable, Mapping
from typing import Any

from forestql.duck.quoting import identifier, literal
from forestql.publishing.postgres_statements import Statements

LOCK_TIMEOUT = "30s"


class Schema(Statements):
    def __init__(self, cursor: Any, name: str) -> None:
        super().__init__(cursor)
        self.name = name

    def enter(self) -> None:
        """Wait for any other publisher, and then see what it left."""
        self.run("set transaction isolation level read committed")
        self.run("set local client_encoding = 'UTF8'")  # What the driver sends, whatever the database holds.
        self.run("set local standard_conforming_strings = on")  # As `literal` assumes.
        self.run("set local client_min_messages = error")
        self.run(f"set local lock_timeout = '{LOCK_TIMEOUT}'")
        # Otherwise the server would go on waiting for a killed publisher's lock, and readers would queue behind it.
        self.ask(
            "select set_config(name, '500ms', true) from pg_settings "
            "where name = 'client_connection_check_interval' and version() ~ 'linux|darwin|bsd'"
        )
        self.ask(f"select 1 from pg_advisory_xact_lock({zlib.crc32(f'forestql {self.name}'.encode())})")
        # IF NOT EXISTS would need the right to create schemas even when there is one.
        if not self.ask("select 1 from pg_namespace where nspname = $1", self.name):
            self.run(f"create schema {identifier(self.name)}")

    def comments(self) -> dict[str, str]:
        """Everything in the schema, by name, with its comment."""
        return dict(
            self.ask(
                "select c.relname::text, coalesce(obj_description(c.oid, 'pg_class'), '') from pg_class as c "
                "join pg_namespace as n on n.oid = c.relnamespace where n.nspname = $1",
                self.name,
            )
        )

    def columns(self, relation: str) -> list[tuple[str, str]]:
        """The names and types of the columns. The relation's name is SQL, and it may be in any schema."""
        return self.ask(
            "select attname::text, format_type(atttypid, atttypmod) from pg_attribute "
            "where attrelid = $1::text::regclass and attnum > 0 and not attisdropped order by attnum",
            relation,
        )

    def describe(self, kind: str, name: str, comment: str, columns: Mapping[str, str]) -> None:
        self.run_all(
            f"comment on {kind} {self.path(name)} is {literal(comment)}",
            *(
                f"comment on column {self.path(name)}.{identifier(column)} is {literal(text)}"
                for column, text in columns.items()
            ),
        )

    def allow_deletes(self, table: str) -> None:
        """Give a replicated table a way to identify its rows. That blocks readers, so it is done only if needed."""
        if self.ask(
            "select 1 from pg_class as c join pg_publication_tables as p on p.schemaname = $1 and p.tablename = $2 "
            "where c.oid = $3::text::regclass and c.relreplident = 'd' "
            "and not exists (select from pg_index as i where i.indrelid = c.oid and i.indisprimary)",
            self.name,
            table,
            self.path(table),
        ):
            self.run(f"alter table {self.path(table)} replica identity full")

    def grants(self, name: str) -> list[tuple[str, str]]:
        """Each privilege, with its quoted role."""
        return self.ask(
            "select a.privilege_type, case when a.grantee = 0 then 'public' else a.grantee::regrole::text end "
            "from pg_class as c, aclexplode(c.relacl) as a "
            "where c.oid = $1::text::regclass and a.grantee <> c.relowner",
            self.path(name),
        )

    def set_grants(self, name: str, grants: Iterable[tuple[str, str]]) -> None:
        for privilege, quoted_role in self.grants(name):  # From the schema's default privileges.
            self.run(f"revoke {privilege} on {self.path(name)} from {quoted_role}")
        for privilege, quoted_role in grants:
            self.run(f"grant {privilege} on {self.path(name)} to {quoted_role}")

    def path(self, name: str) -> str:
        return identifier(self.name, name)
