# yaml-language-server: $schema=../pipelines/schema.json
# PushT from the camera and the agent's own place.
study: e0
seed: 0
demonstrations:
  path: ${STUDYLINE_OPEN_DATA}/vision_control/pusht/pusht_human_186.npz
  cameras: pixels
  mirror: true
actions: {relative_to: [0, 1]}
environment: {preset: pusht, options: {obs_type: pixels_agent_pos}}
training: {batch_size: 128}
controls: {heads: [regression, continuous], bins: [], alphas: []}
comparison: {steps: [1]}
evaluation: {resamples: 2000}
report:
  title: E0 on PushT, from images
