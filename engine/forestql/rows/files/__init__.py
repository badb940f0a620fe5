"""Data files as rows: CSV, Excel, Parquet, JSON and Arrow."""
