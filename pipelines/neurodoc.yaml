# yaml-language-server: $schema=schema.json
# The NeuroDoc demo: two simulated corpora, written as a BIDS tree and as a headband's CSV files, and read back as real
# ones would be. Their entries await review: try `studyline review neurodoc`. It needs the eeg extra.
# For your own recordings: studyline new NAME --study neurodoc --data FOLDER
study: neurodoc
seed: 0
datasets:
  imagery: {simulated: imagery, entry: "shipped:simulated_imagery"}
  oddball: {simulated: oddball, entry: "shipped:simulated_oddball", preprocessing: {band_hz: [1, 20]}}
preprocessing: {sampling_rate: 128, band_hz: [1, 40], reject_uv: 500}
backbones: [band_power, tangent_space, eegnet, transformer]
training: {epochs: 20}
report:
  title: An EEG benchmark on simulated recordings
