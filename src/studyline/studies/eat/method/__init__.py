"""Compression, and training for it.

quantisation    4-bit weights and an 8-bit cache, with the straight-through estimator
eviction        which tokens a cache keeps
model           attention with the eviction mask in its forward pass
training        EAT, and its controls
cache           a physically shorter, packed cache
compact         the export, which decodes with it
"""
