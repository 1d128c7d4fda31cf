"""ADNI and NACC/SCAN downloads, read into one table of visits.

harmonise       the way in, by the rules in `settings`
layout          how a table is declared, from `cells`, `shared_cells` and `spellings`
adni_layouts    the documented tables, with `nacc_layouts`; `column_map` renames their columns
download        one cohort's folder: `recognition` by `file_names`, the choice among `releases`, and `reading`
records         rows in one vocabulary, from `adni`, `adni_visits` and `nacc`, with `conversions`
assembly        a cohort's visits, by `joining` and `matching`; the `ledger` accounts for each row
harmonised      the result, in the columns of the `dictionary`
"""
