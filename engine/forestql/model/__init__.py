"""The one model form: what importers return, its tables, and the check against the library."""
