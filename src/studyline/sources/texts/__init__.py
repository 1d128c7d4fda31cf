"""Plain texts, such as books, articles or posts, with whatever is known of who wrote them.

settings        where they are, and which columns hold what
reading         a file, a table or a folder, as one table
records         JSON lines and nested Parquet, as a table
words           English words, for comparing short texts
drafting        their section of a new pipeline
simulation      prose by rules, in authors' styles
"""
