"""Spacecraft images with pose labels: ECLIPSE, SPEED, SPEED+, SHIRT and plain manifests. In reading order:

settings     what files cannot say about themselves
poses        the convention
labels       the one table that every layout is read into
datasets     a folder in, its frames out
speed        the SPEED family's layouts
eclipse      ECLIPSE's
manifest     a plain table of labels
camera       a calibration, and projecting through it
keypoints    a craft's points
images       decoding, no larger than needed
predictions  predicted poses, and which label each answers
"""
