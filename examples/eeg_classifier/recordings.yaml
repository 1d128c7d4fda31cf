# yaml-language-server: $schema=schema.json
study: eeg_classifier
encoder: data/eegx/model    # an asset of the pipeline eegx, which a run therefore brings up to date first
source:
  recordings: data/raw/recordings
  labels: data/raw/labels.csv    # columns: recording, person, label
simulated: true    # delete this line once the data is your own
