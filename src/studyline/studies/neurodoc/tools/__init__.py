"""What people call, beside a run. In reading order:

commands  `studyline neurodoc ...`
scanning  what `scan` prints
draft     the pipeline that `studyline new` writes
desk      NeuroAudit, the review page's view of the entries
release   completed entries, with a manifest
notebook  a task's windows without a pipeline
"""
