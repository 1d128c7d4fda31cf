"""From recordings of any layout to raw and cleaned signals, tasks, and who is held out. In reading order:

simulation  the demo's two corpora without labels
scalp       where electrodes lie
channels    those of a recording that can be used
components  cleaning by ICA and ICLabel
subspace    cleaning for few channels
blinks      those that cleaning found
cleaning    one recording, as input and as target
store       a cleaned corpus on disk
ingestion   cleaning a whole corpus
tasks       those taken from NeuroDoc
labelled    their windows, as recorded or disturbed
holdouts    what each fold's pretraining may see
sampling    random windows for pretraining
quality     the checks of a run
cutting     a new recording's windows, for a trained model
"""
