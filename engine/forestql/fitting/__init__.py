"""`fit`: a sensible random forest from a table as it is."""
