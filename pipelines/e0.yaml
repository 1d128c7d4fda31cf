# yaml-language-server: $schema=schema.json
# The E0 demo: a scripted expert goes round a pillar to the disc that it is told, which only the camera shows.
# For your own demonstrations: studyline new NAME --study e0 --data FOLDER
study: e0
seed: 0
demonstrations: {simulated: 300, world: errands, side: 32}
environment: errands
actions: {horizon: 8}
head: {bins: 64}
network: {width: 96, depth: 2}
training: {steps: 1000, batch_size: 64}
sampling: {execute: 4}
report:
  title: E0 on simulated errands
