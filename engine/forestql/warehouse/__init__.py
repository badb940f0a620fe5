"""SQL that scores and explains rows inside a warehouse, with no forestql there."""
