"""Queries, and the listings that are ranked for each.

listings        both of those, and a listing's plain text
sources         reading any of a `catalogue`, `egeo_files`, `esci` and the `simulation`
splitting       parts, kinds and targets
quality         the rules that they must pass
"""
