"""One module per explanation. Each takes a Job and gives a result, and none knows where that goes."""
