"""ADNI and NACC/SCAN downloads, read into one table of visits. `harmonise` is the way in."""
