"""The work on rows. Each module takes a Job and gives its result, or stores it."""
