"""Forest's methods, by topic. They are thin, and load heavy modules only when called."""
