"""What users call outside a run.

notebook        `score` and `sections`, as Python functions
commands        the same, as `studyline chatqa ...`
draft           `studyline new`
desk            what `studyline review` shows
"""
