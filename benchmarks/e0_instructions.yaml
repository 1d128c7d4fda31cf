# yaml-language-server: $schema=../pipelines/schema.json
# Six of Meta-World's tasks, from its scripted experts. Two pairs of them look alike, and only the words tell which.
study: e0
seed: 0
demonstrations: {simulated: 180, world: metaworld}
environment: metaworld
actions: {horizon: 8}
network: {text: sentence-transformers/all-MiniLM-L6-v2}
training: {steps: 1500}
sampling: {execute: 4}
controls: {bins: [], alphas: []}
comparison: {episodes: 120, steps: [1]}
evaluation: {resamples: 2000}
report:
  title: E0 on Meta-World
