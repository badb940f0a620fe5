"""Working with DuckDB: connections, settings, names and batches. Nothing here knows what a model is."""
