"""From an entry and its recordings to each task's windows, labels and folds. In reading order:

language       the fields of a task document
markdown       that document as text that can be edited
document       that document, parsed
kernel         what turns files into labelled recordings
python_kernel  the same in Python, once it is trusted
entry          a document and its kernel
simulation     the demo's two corpora
corpus         executing a kernel on a folder
datasets       a data set's recordings, for another study
cutting        a task's windows in one recording
splitting      their folds
windows        how they are stored
ingestion      preprocessing and storing them
quality        the checks that they must pass
"""
