"""Labels for whole recordings, from EEG-X's embeddings of their windows."""
