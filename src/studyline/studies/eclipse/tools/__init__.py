"""Ways in, beside a run. In reading order:

commands  `studyline eclipse ...`
draft     the pipeline that `studyline new` writes
"""
