# yaml-language-server: $schema=../pipelines/schema.json
# The pipeline that benchmarks/operation.py runs and sweeps.
study: elpac
source: {kind: simulated, seed: 0, people: 500}
training: {restarts: 2, steps: 150, encoder_steps: 150}
folds: {count: 2}
stability: {resamples: 1}
evaluation: {resamples: 200}
