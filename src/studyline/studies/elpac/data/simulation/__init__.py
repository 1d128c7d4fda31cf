"""Simulated cohorts with a known disease. Nothing here shares code with the model or with the readers.

disease       trajectories, subtypes and axes
table         one cohort, as a single table
downloads     two cohorts, as ADNI's and NACC's downloads: `people`, their `markers` and `biology`, the
              `examinations` that they have, and the files of `adni` and `nacc`, with their `headers` and `layout`
"""
