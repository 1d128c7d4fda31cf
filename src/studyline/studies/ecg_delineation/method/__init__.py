"""The delineator, the measurements, the statistics of agreement and the classifier. In reading order:

model       the delineator's inputs, network and loss
rates       from a record's rate to the network's
decoding    from probabilities to waves
delineator  `Delineator`, for records of any length; its shipped weights lie beside it
examples    marked signal to learn from
rhythms     edits that make rhythms which the examples lack
batches     those, through the faults of other recorders
training    the Lightning fit
beats       from each lead's waves to the heart's
measuring   rate, intervals and axis
agreement   alpha, kappa, and Dawid and Skene's model
targets     from raters' readings to labels
portraits   what the classifier is told of a record
classifier  its network, training and calibration
surveying   many records' waves and portraits, as a pipeline's step
fitting     the classifier and its controls, likewise
predicting  a pipeline's model on new records
"""
