"""The `studyline` command."""
