# yaml-language-server: $schema=../pipelines/schema.json
# The recipe of the shipped delineator. It trains on all of LUDB but the test records of ecg_delineation_full.yaml.
# Run it with --until delineator, and copy delineator.safetensors to src/studyline/studies/ecg_delineation/method/.
# LUDB is by Kalyakulina and others (IEEE Access, 2020), under the Open Data Commons Attribution licence.
study: ecg_delineation
seed: 0
datasets:
  ludb: {path: "${STUDYLINE_OPEN_DATA}/ecg/ludb"}
split: {validation: 0, test: 0.2}
delineator: {start: random, width: 24, epochs: 25, steps_per_epoch: 100, learning_rate: 0.004}
