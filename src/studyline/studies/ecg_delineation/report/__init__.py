"""ECG `paper`, and the `page` with its sections on waves, raters and the classifier."""
