"""One short module for each study, which sets `STUDY`, and `definitions` for Dagster."""
