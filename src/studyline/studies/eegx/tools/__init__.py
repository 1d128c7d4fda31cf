"""Ways in, beside a run. In reading order:

commands  `studyline eegx embed`
draft     the pipeline that `studyline new` writes
backbone  the encoder as a NeuroDoc backbone
"""
