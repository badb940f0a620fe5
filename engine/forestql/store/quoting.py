"""Names in SQL. Values are bound wherever DuckDB allows it."""


def identifier(*parts: str) -> str:
    return ".".join('"' + part.replace('"', '""') + '"' for part in parts)


def literal(text: str) -> str:
    """For the statements that take no parameters, such as COMMENT and ATTACH."""
    return "'" + text.replace("'", "''") + "'"
