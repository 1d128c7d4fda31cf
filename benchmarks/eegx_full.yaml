# yaml-language-server: $schema=../pipelines/schema.json
# EEG-X on the open corpora. docs/eeg_entries.md says where each is published. Its model labels rest and arithmetic.
study: eegx
seed: 0
datasets:
  eegmat: {path: "${STUDYLINE_OPEN_DATA}/eeg/eegmat128", entry: "shipped:eegmat128", tasks: [workload]}
  ssvep: {path: "${STUDYLINE_OPEN_DATA}/eeg/ssvep_exo128", entry: "shipped:ssvep_exo128"}
unseen: [ssvep]
predicts: eegmat.workload
corpora:
  eegmmidb: {path: "${STUDYLINE_OPEN_DATA}/eeg/eegmmidb"}
  eeglab: {path: "${STUDYLINE_OPEN_DATA}/eeg/formats/eeglab"}
  eye_state: {path: "${STUDYLINE_OPEN_DATA}/eeg/eye_state", read: {sampling_rate: 128, rename: {P: P7}}}
  muse: {path: "${STUDYLINE_OPEN_DATA}/eeg/muse"}
preprocessing: {sampling_rate: 128, band_hz: [1, 45], reject_uv: 500}
backbones:
  band_power:
  fine_bins: {kind: band_power, options: {bin_hz: 1}}
  tangent_space:
  recentred_tangent_space: {kind: tangent_space, options: {recentre: true}}
  filter_bank: {kind: tangent_space, options: {rows: filter_bank}}
  cca:
  eegnet:
report:
  title: EEG-X on open corpora
