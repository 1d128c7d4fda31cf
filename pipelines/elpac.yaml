# yaml-language-server: $schema=schema.json
# The ELPAC demo: two simulated cohorts, written as ADNI and NACC downloads and read back as real ones would be.
# Stages, subtypes and axes can be checked against the truth. The budgets are small, to keep it to a few minutes.
# For your own table or downloads: studyline new NAME --study elpac --data PATH
study: elpac
seed: 0
source:
  kind: simulated_adni_nacc
  seed: 0
  people: 1000
  subtypes: 2
  axes: 2
  include: {age: {min: 55}}
  exclude: {aetiology: [Lewy body, FTLD, vascular, other]}
model:
  subtypes: auto
  axes: 2
  order: [amyloid, tau, mri, cognition]
  grid_points: 21
training: {restarts: 2, steps: 200, encoder_steps: 50, batch_size: 128}
folds: {count: 3}
stability: {resamples: 4}
evaluation: {resamples: 400}
report:
  title: ELPAC on simulated ADNI and NACC cohorts
