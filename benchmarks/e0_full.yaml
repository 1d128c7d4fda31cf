# yaml-language-server: $schema=../pipelines/schema.json
# PushT from states, on the human demonstrations of Chi and others.
study: e0
seed: 0
demonstrations:
  path: ${STUDYLINE_OPEN_DATA}/vision_control/pusht/pusht_human_186.npz
  mirror: true
observation: {pose: [2, 3, 4]}
actions: {relative_to: [0, 1]}
environment: pusht
controls: {bins: [16, 512]}
evaluation: {resamples: 2000}
report:
  title: E0 on PushT
