"""Diagnose, then deflate.

model           a LoRA, its subspace, and deflation
diagnosis       the diagnostic adapter, and the bases of EDITORS and its controls
readouts        from a passage to the authors' scores
calibration     from scores to probabilities and "none of these"
attribution     training the style adapter, and using it
imitation       training the imitator, and writing with it
storing         the model's folder
"""
