# yaml-language-server: $schema=../pipelines/schema.json
# Every shipped entry of real recordings, on the four backbones. docs/neurodoc.md says where each corpus is published.
study: neurodoc
seed: 0
datasets:
  eegmat: {path: "${STUDYLINE_OPEN_DATA}/eeg/eegmat128", entry: "shipped:eegmat128"}
  eegmat_original: {path: "${STUDYLINE_OPEN_DATA}/eeg/eegmat_original", entry: "shipped:eegmat_original"}
  ssvep_exo: {path: "${STUDYLINE_OPEN_DATA}/eeg/ssvep_exo128", entry: "shipped:ssvep_exo128"}
  ssvep_exo_original: {path: "${STUDYLINE_OPEN_DATA}/eeg/ssvep_exo_original", entry: "shipped:ssvep_exo_original"}
  muse_p300: {path: "${STUDYLINE_OPEN_DATA}/eeg/muse/P300", entry: "shipped:muse_p300"}
  muse_ssvep: {path: "${STUDYLINE_OPEN_DATA}/eeg/muse/SSVEP", entry: "shipped:muse_ssvep"}
  eegmmidb:
    path: "${STUDYLINE_OPEN_DATA}/eeg/eegmmidb"
    entry: "shipped:eegmmidb"
    preprocessing: {reject_uv: 1000} # it blinks in most windows
  eye_state: {path: "${STUDYLINE_OPEN_DATA}/eeg/eye_state", entry: "shipped:eye_state"}
  uci_alcoholism: {path: "${STUDYLINE_OPEN_DATA}/eeg/uci_alcoholism", entry: "shipped:uci_alcoholism"}
  eeglab: {path: "${STUDYLINE_OPEN_DATA}/eeg/formats/eeglab", entry: "shipped:eeglab_tutorial"}
preprocessing: {sampling_rate: 128, band_hz: [1, 45], reject_uv: 500}
backbones: [band_power, tangent_space, eegnet, transformer]
training: {epochs: 20}
report:
  title: Open EEG corpora on four backbones
