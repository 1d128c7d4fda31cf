"""The `solve` command and function, `predict`, and the drafting of a pipeline."""
