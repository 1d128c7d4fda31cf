"""Clinical notes: reading tables of them, and cutting each into named sections.

reading         typed batches, from the `columns` that `settings` name or that are found
sections        a note's sections, by `mimic_headers` or `free_headers`, under canonical `names`
storing         notes and sections, streamed into files
"""
