"""Names in SQL. Values are bound wherever DuckDB allows it."""


def identifier(*parts: str) -> str:
    return ".".join('"' + part.replace('"', '""') + '"' for part in parts)


def same_identifier(one: str, other: str) -> bool:
    """Whether DuckDB takes two names for one. It ignores the case of ASCII letters only, as bytes.lower does."""
    return one.encode().lower() == other.encode().lower()


def table_name(schema: str, name: str) -> str:
    """A table's name for a macro's argument, with no more quotes than it needs, since messages repeat it."""
    parts = [name] if schema == "main" else [schema, name]
    return ".".join(part if part.isidentifier() else identifier(part) for part in parts)


def literal(text: str) -> str:
    """Quote text for the statements that take no parameters, such as COMMENT and ATTACH."""
    return "'" + text.replace("'", "''") + "'"


def text_expression(text: str | None) -> str:
    """Any text, for the places that take an expression but no parameters. The parser would stop at a NUL."""
    return "null" if text is None else "(" + " || chr(0) || ".join(map(literal, text.split("\0"))) + ")"
