# yaml-language-server: $schema=schema.json
# The tokamak demo: rotation control, learnt from shots of a small transport model with hidden regimes.
# For your own shots: studyline new NAME --study tokamak --data PATH
study: tokamak
seed: 0
shots: {simulated: 250, simulator: transport}
control: {target: rotation}
dynamics: {members: 3, sequence: 40, steps: 800}
conversion: {steps: 400}
latent: {steps: 300}
training: {horizon: 25, steps: 240}
comparison: {weakened: tinj}
report:
  title: Rotation control in a simulated plasma
