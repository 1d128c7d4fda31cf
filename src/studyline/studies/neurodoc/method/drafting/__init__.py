"""A first entry for a corpus that has none. In reading order:

first_entry  the draft, from a scan alone
file_names   subjects, sessions and conditions from the files' names
rosters      the participants table
proposing    the tasks that the labels could support
"""
