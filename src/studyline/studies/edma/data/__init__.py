"""Questions, and the items from which each is answered.

items           passages, rows and pictures, and the questions about them
sources         reading any of `hybridqa`, `multimodalqa`, `folders` and the `simulation`
selecting       finding a benchmark's files, and the chosen questions
linking         which items are about the same thing
pictures        as models and the report are given them
storing         the asset's files, and their `quality`
"""
