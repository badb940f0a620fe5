"""Whether SQL writes to its database, judged from its text. A trial run could write files or use up stdin."""

import re
from itertools import pairwise

import duckdb

READING = {"SELECT", "SET", "VARIABLE_SET", "CALL", "TRANSACTION", "LOAD", "ATTACH", "DETACH", "EXPORT", "EXECUTE"}

# These match a statement's tokens, in lower case and with a space after each.
NAME = r'(?P<name>(?:(?:"[^"]*"|\S+) \. )*(?:"[^"]*"|\S+)) '
WRAPPER = re.compile(r"explain (analy[sz]e )?(\( (analy[sz]e|format) [^)]*\) )?|prepare \S+ as ")
TEMPORARY = re.compile(rf"create (or replace )?(local )?temp(orary)? \w+ (if not exists )?{NAME}")
CHANGE = re.compile(
    r"((insert (or \w+ )?|merge )into|update|delete from|truncate( table)?|copy|(drop|alter) \w+( table)?( if exists)?"
    rf"|create (unique )?index \S+ on) {NAME}"
)
COPY_OUT = re.compile(rf"copy (\(|{NAME}(\( [^)]*\) )?to )")
QUERY = re.compile(r"\(|(pivot|unpivot|pivot_wider|select|from|describe|summarize|pragma|deallocate) ")
WITH_CHANGE = re.compile(r"\) (insert|update|delete|merge) ")


def writes(query: str) -> bool:
    try:
        statements = duckdb.extract_statements(query)
    except duckdb.Error:  # Running it will say what is wrong.
        return False
    temporary: set[str] = set()
    return any(_writes(statement, temporary) for statement in statements)


def _writes(statement: duckdb.Statement, temporary: set[str]) -> bool:
    """`temporary` has the names of the temporary objects so far, and gains any that this statement creates."""
    text = _tokens(statement.query)
    if statement.type.name in READING:
        return " nextval ( " in text
    if wrapper := WRAPPER.match(text):
        text = text[wrapper.end() :]
    if created := TEMPORARY.match(text):
        temporary.add(created["name"].strip('"'))
        return False
    if COPY_OUT.match(text) or QUERY.match(text):
        return False
    if changed := CHANGE.match(text):
        return changed["name"].removeprefix("temp . ").removeprefix("main . ").strip('"') not in temporary
    return not text.startswith("with ") or bool(WITH_CHANGE.search(text))


def _tokens(query: str) -> str:
    """The query without its comments and strings, whose words would mislead."""
    encoded = query.encode()  # DuckDB counts bytes.
    starts = [start for start, kind in duckdb.tokenize(query)]
    pieces = (encoded[start:end].decode().lower() for start, end in pairwise([*starts, len(encoded)]))
    return "".join(f"{token[0]} " for piece in pieces if (token := re.match(r'"[^"]*"|\w+|(?!--|/\*)\S', piece)))
