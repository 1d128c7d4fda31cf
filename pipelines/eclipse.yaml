# The ECLIPSE demo. It renders a built-in craft, trains four ways, and scores approaches replayed under four lightings.
# Every image is simulated, and the training is far too short to be accurate. It needs the pose extra.
# For your own images or mesh: studyline new NAME --study eclipse --data PATH
study: eclipse
seed: 0
render:
  training_images: 400
  trajectories: 14
  validation_trajectories: 5
  frames: 2
  detail: 96
methods: [plain, photometric, lighting_randomisation, adaptation]
network: {crop: 32, thumbnail: 32, width: 24, views: 2}
training: {steps_per_epoch: 100, epochs: 4, crops_per_image: 4}
report:
  title: ECLIPSE on simulated images
