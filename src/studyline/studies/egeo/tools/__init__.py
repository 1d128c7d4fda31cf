"""The `draft` of a pipeline, and `using` the chosen prompt."""
