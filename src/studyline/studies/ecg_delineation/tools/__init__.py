"""The `commands`, what they are `writing`, and the `draft` of a pipeline."""
