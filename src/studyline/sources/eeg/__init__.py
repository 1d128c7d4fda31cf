"""EEG recordings in the formats that laboratories and headsets write, one file at a time. In reading order:

settings       what files cannot say about themselves
recording      the one shape that every format is read into
files          which files in a folder are recordings
reader         a file in, its recordings out
formats        each format's reader, which gives what is in `stored`
assembly       from that to a recording, with `channels`, `channel_names`, `montages`, `events` and `quality`
scan           what a corpus holds, with `repeats`
preprocessing  filtered signals and their windows, with `match` and `resampling`
simulation     the ingredients of simulated corpora
quiet          silencing MNE
"""
