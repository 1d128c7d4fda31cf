"""What users call outside a run.

notebook      `fit`, without a pipeline
draft         `studyline new` on a table; `draft_downloads` does it for ADNI and NACC
prediction    `studyline predict`
"""
