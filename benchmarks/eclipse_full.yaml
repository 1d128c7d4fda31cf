# yaml-language-server: $schema=../pipelines/schema.json
# ECLIPSE on a built-in craft with Tango's keypoints, seen by SPEED+'s camera. Every image is simulated.
# docs/pose_files.md says where the keypoints and the calibration are published.
study: eclipse
seed: 0
render:
  camera: ${STUDYLINE_OPEN_DATA}/pose/tango/camera_reconstructed.json
  keypoints: ${STUDYLINE_OPEN_DATA}/pose/tango/keypoints.csv
methods: [plain, photometric, lighting_randomisation, adaptation]
evaluation: {resamples: 2000}
report:
  title: ECLIPSE on simulated approaches
