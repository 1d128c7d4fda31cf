"""The `commands`, the `draft` of a pipeline, and `asking` one question."""
