"""The `commands`, and the `draft` of a pipeline."""
