"""The `commands`, the `draft` of a pipeline, and `using` a trained model."""
