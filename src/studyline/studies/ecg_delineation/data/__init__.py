"""From users' folders to checked tables of records, marks and ratings. In reading order:

records    the tables
ingestion  from folders to those
quality    the rules that they must meet
matching   pairing two sets of marks
panels     raters side by side
"""
