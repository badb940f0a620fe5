"""Connecting to PostgreSQL, with errors that never show the password."""

import re
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote

from forestql.errors import ForestQLError
from forestql.publishing.postgres_statements import Result, interruptibly

# Strict, since libpq takes a piece of a password with a bare @ or / for the host, and then quotes it.
URL = re.compile(r"postgres(?:ql)?://(?:[^:@/]*(?::(?P<password>[^@/]*))?@)?[^@]*")
MALFORMED = (
    "The address is not of the form postgresql://user:password@host:port/database?option=value. "
    "Percent-encode any @ / % & = or space in a part of it, or put the password in PGPASSWORD or ~/.pgpass."
)


def in_transaction(url: str, work: Callable[[Any], Result]) -> Result:
    """Do `work` with an ADBC cursor, and commit only if it all succeeds."""
    try:
        from adbc_driver_postgresql import dbapi
    except ImportError:
        raise ForestQLError(
            "Publishing to PostgreSQL needs forestql's postgres extra: pip install adbc-driver-postgresql"
        ) from None
    if not (parts := URL.fullmatch(url)):
        raise ForestQLError(MALFORMED)
    outcome = "Nothing was published."
    try:
        with interruptibly(lambda: dbapi.connect(url)) as connection, connection.cursor() as cursor:
            result = work(cursor)
            outcome = "The commit was not confirmed, so it holds either the previous publication or this one."
            connection.commit()
            return result
    except dbapi.Error as error:
        reason = _reason(str(error))
    # Raised out here, so that the driver's error does not travel with it.
    if re.search(r"\bURI\b|percent-encoded|connection option|unexpected spaces", reason):
        raise ForestQLError(MALFORMED)
    for secret in filter(None, [parts["password"], *re.findall(r"password=([^&]*)", url)]):
        reason = reason.replace(secret, "***").replace(unquote(secret), "***")
    raise ForestQLError(f"PostgreSQL: {reason}\n{outcome}")


def _reason(text: str) -> str:
    """The server's message, without the driver's codes, the statement, or advice to drop other people's views."""
    text = re.sub(r"^\w+: (\[libpq\] )?(.*?(ERROR|PANIC): +|Failed to [\w ]+: )?", "", text, flags=re.DOTALL)
    text = re.split(r"\s*(?:Query was|\.? SQLSTATE:|HINT: +Use DROP)", text)[0].strip()
    if "lock timeout" in text:
        return (
            "another publish, or a transaction that reads a table or view that must be replaced, did not end in time."
        )
    if "because other objects depend on" in text:
        return f"{text}\nIts columns have changed, or it is no longer published. Drop what depends on it first."
    return text
