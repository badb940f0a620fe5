"""Compiled loops. They take arrays and return arrays, and release the GIL so that threads can share rows."""
