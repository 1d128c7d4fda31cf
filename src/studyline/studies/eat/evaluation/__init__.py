"""The `protocol` that scores each condition, the export's `decoding`, and the `results`."""
