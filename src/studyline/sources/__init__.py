"""Readers of the formats that users bring. They know nothing of any study.

settings        what a file cannot say about itself
frames          one door for a path or a data frame
table_files     finding the table in a file, with `table_headers`, `delimited` and `workbooks`
table           typing its cells, with `dates` and `names`
documents       JSON of a fixed layout
table_batches   a table of any size, some rows at a time

`adni_nacc`, `ecg`, `eeg`, `notes`, `pose`, `routing` and `texts` read one field's formats each.
"""
