"""Charts of results. Each is a table of marks, made in pandas, and a design, made in Altair."""
