"""Names in SQL. Values are bound wherever DuckDB allows it."""


def identifier(*parts: str) -> str:
    return ".".join('"' + part.replace('"', '""') + '"' for part in parts)


def table_name(schema: str, name: str) -> str:
    """For a macro's argument, with no more quotes than it needs, since messages repeat it."""
    parts = [name] if schema == "main" else [schema, name]
    return ".".join(part if part.isidentifier() else identifier(part) for part in parts)


def literal(text: str) -> str:
    """For the statements that take no parameters, such as COMMENT and ATTACH."""
    return "'" + text.replace("'", "''") + "'"
