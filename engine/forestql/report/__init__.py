"""One HTML file that explains a model and needs no network."""
