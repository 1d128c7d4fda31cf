# yaml-language-server: $schema=schema.json
# The ECLIPSE demo. It renders a built-in craft, trains two ways, and scores approaches replayed under four lightings.
# Every image is simulated, and the training is far too short to be accurate. It needs the pose extra.
# For your own images or mesh: studyline new NAME --study eclipse --data PATH
study: eclipse
seed: 1
render:
  training_images: 300
  trajectories: 14
  validation_trajectories: 5
  frames: 2
  detail: 96
methods: [plain, lighting_randomisation]   # photometric and adaptation take as long again
network: {crop: 48, thumbnail: 32, width: 16, views: 2}
training: {epochs: 4, steps_per_epoch: 175, batch_size: 24, crops_per_image: 3, learning_rate: 0.025}
evaluation: {resamples: 1000}
report:
  title: ECLIPSE on simulated images
