# yaml-language-server: $schema=schema.json
# The EEG-X demo. It pretrains on two simulated corpora, a clinic's 19-channel EDF files and a headband's CSV files, and
# is tested on a third with another layout. It needs the eeg extra.
# For your own recordings: studyline new NAME --study eegx --data FOLDER
study: eegx
seed: 0
corpora:
  clinic: {simulated: clinic}
  headband: {simulated: headband}
datasets:
  imagery: {simulated: imagery, entry: "shipped:simulated_imagery", tasks: [hand]}
unseen: [imagery]
preprocessing: {sampling_rate: 128, band_hz: [1, 40]}
encoder: {width: 32}
pretraining: {window_s: 2, most_steps: 150, learning_rate: 0.003}
fine_tuning: {least_steps: 100}
backbones: [band_power, tangent_space, eegnet]
report:
  title: EEG-X on simulated recordings
