"""The one model form: what importers return, and a stored model laid out for the kernels."""
