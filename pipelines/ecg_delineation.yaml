# yaml-language-server: $schema=schema.json
# The ECG delineation demo. It simulates 12-lead records and seven raters, measures their agreement, goes on training
# the shipped delineator on their marks, and trains a classifier on their votes. Every record and rater is simulated.
# For your own records: studyline new NAME --study ecg_delineation --data FOLDER
study: ecg_delineation
seed: 0
simulate: {records: 200, raters: 7}
delineator: {epochs: 4, steps_per_epoch: 25, learning_rate: 0.002}
classifier: {labels: soft}
report:
  title: Delineation and agreement on simulated ECGs
