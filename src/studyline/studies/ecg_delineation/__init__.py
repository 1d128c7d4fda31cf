"""ECG delineation: raters' agreement, wave boundaries, measurements and abnormalities. Not a medical device.

Read `settings`, then `data`, `method`, `evaluation`, `report` and `tools`. Each imports only those before it.
`method/model.py` shows the delineator, and `method/agreement.py` the statistics of agreement.
"""

import lazy_loader

# The names in the stub load on first use, so that reading settings imports nothing heavy.
__getattr__, __dir__, _ = lazy_loader.attach_stub(__name__, __file__)
__all__ = ["Delineator", "Ecg", "Measured", "measure", "plot"]
