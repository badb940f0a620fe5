"""The DuckDB file: opening it, its schema, and the models and results in it."""
