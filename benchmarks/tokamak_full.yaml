# yaml-language-server: $schema=../pipelines/schema.json
# Electron temperature, learnt from TORAX's shots and scored in TORAX. It needs the `plasma` extra, and no data.
study: tokamak
seed: 0
shots: {simulated: 400, simulator: torax}
control: {target: te}
evaluation: {resamples: 2000}
report:
  title: Temperature control in TORAX
