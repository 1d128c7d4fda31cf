# yaml-language-server: $schema=schema.json
# The ECG reasoning demo. It simulates 12-lead records, builds samples for all 17 diagnoses from their measurements, and
# asks the measuring responder, on each sample's ECG and on another patient's. Every ECG is simulated.
# For the released benchmark, or your own ECGs: studyline new NAME --study ecg_reasoning --data PATH
study: ecg_reasoning
seed: 0
simulate: {records: 100}
selection: {per_label: 4}
# models: {small: HuggingFaceTB/SmolVLM-256M-Instruct}   # needs the language extra, and takes far longer
report:
  title: Step-by-step reasoning on simulated ECGs
