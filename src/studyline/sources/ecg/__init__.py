"""ECGs, and what people read in them.

leads         their names
signal        an ECG in memory
records       one on disk, in WFDB's format
gaps          where a lead has no signal
calibration   whether its voltages can be right
marks         waves that raters marked
ratings       abnormalities that they saw, or did not
datasets      a folder of all these, in the layout of `ludb`, `ptbxl`, `multi_expert` and others
simulation    records of known truth, from `shapes`
"""
