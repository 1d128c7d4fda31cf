"""The `page`."""
