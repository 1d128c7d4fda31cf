# yaml-language-server: $schema=../pipelines/schema.json
# ELPAC on the Mayo Clinic's trial in primary biliary cholangitis: 418 patients, 106 of whom lack whole
# modalities. Biopsy stage anchors the training folds; death is never seen by the model.
study: elpac
seed: 0
source:
  kind: table
  path: ${STUDYLINE_OPEN_DATA}/aging/pbc.csv
  id: id
  group: stage
  healthy: [1, 2]
  endpoints: [4]
  modalities:
    liver_function:
      bili: {direction: up, transform: log}
      protime: {direction: up, transform: log}
      albumin: down
      platelet: down
    chemistry:
      ast: {direction: up, transform: log}
      alk.phos: {direction: up, transform: log}
      copper: {direction: up, transform: log}
    lipids:
      chol: {direction: up, transform: log}
      trig: {direction: up, transform: log}
    signs: {ascites: up, hepato: up, spiders: up, edema: up}
  outcomes:
    biopsy: {column: stage}
    death: {time: time, event: status, event_values: [2]} # a transplant (1) is censoring
model: {subtypes: 2, axes: 2}
report:
  title: ELPAC on primary biliary cholangitis
