# yaml-language-server: $schema=../pipelines/schema.json
# The classical baselines of the three largest corpora, untuned and with no window rejected.
study: neurodoc
seed: 0
datasets:
  eegmat: {path: "${STUDYLINE_OPEN_DATA}/eeg/eegmat128", entry: "shipped:eegmat128", preprocessing: {band_hz: [1, 40]}}
  ssvep_exo: {path: "${STUDYLINE_OPEN_DATA}/eeg/ssvep_exo128", entry: "shipped:ssvep_exo128"}
  muse_p300: {path: "${STUDYLINE_OPEN_DATA}/eeg/muse/P300", entry: "shipped:muse_p300", preprocessing: {band_hz: [1, 30]}}
preprocessing: {sampling_rate: 128, band_hz: [1, 45], reject_uv: 0}
backbones:
  band_power:
  fine_bins: {kind: band_power, options: {bin_hz: 1}}
  tangent_space:
  filter_bank: {kind: tangent_space, options: {rows: filter_bank}}
  recentred: {kind: tangent_space, options: {recentre: true}}
  recentred_filter_bank: {kind: tangent_space, options: {rows: filter_bank, recentre: true}}
  narrow_bank: {kind: tangent_space, options: {rows: filter_bank, width_hz: 1}}
  recentred_narrow_bank: {kind: tangent_space, options: {rows: filter_bank, width_hz: 1, recentre: true}}
  evoked: {kind: tangent_space, options: {rows: evoked}}
  cca:
report:
  title: Classical baselines on mental arithmetic, SSVEP and P300
