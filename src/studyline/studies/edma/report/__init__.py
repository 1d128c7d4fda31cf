"""The `page`, and the `cases` in it: one for each trajectory."""
