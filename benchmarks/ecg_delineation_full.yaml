# yaml-language-server: $schema=../pipelines/schema.json
# Trains on LUDB alone. QTDB tests the delineator, PTB-XL the classifier, and CODE-test and QTDB have several raters.
# docs/ecg_files.md says where each set is published.
study: ecg_delineation
seed: 0
datasets:
  ludb: {path: "${STUDYLINE_OPEN_DATA}/ecg/ludb"}
  qtdb: {path: "${STUDYLINE_OPEN_DATA}/ecg/qtdb", use: test}
  ptbxl: {path: "${STUDYLINE_OPEN_DATA}/ecg/ptbxl", use: test}
  code_test: {path: "${STUDYLINE_OPEN_DATA}/ecg/code_test"}
delineator: {start: random, epochs: 18}
classifier: {labels: soft}
report:
  title: Delineation and agreement on open ECGs
