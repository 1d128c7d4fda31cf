# The ELPAC demo: a simulated cohort, so stages, subtypes and axes can be checked against the truth.
# For your own table: studyline new NAME --study elpac --data FILE
study: elpac
seed: 0
source:
  kind: simulated
  seed: 0
  people: 1000
  subtypes: 2
  axes: 3
model:
  subtypes: 2
  axes: 3
  order: [plasma, pet, mri, cognition]
report:
  title: ELPAC on a simulated cohort
