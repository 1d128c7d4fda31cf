# yaml-language-server: $schema=../pipelines/schema.json
# ELPAC on PAQUID: 500 older people in south-west France, seen up to nine times over twenty years. No diagnosis
# anchors the fit. `agedem` is the age at diagnosis or last contact, and `dem` says which.
study: elpac
seed: 0
source:
  kind: table
  path: ${STUDYLINE_OPEN_DATA}/aging/paquid.csv
  id: ID
  time: age
  modalities:
    cognition:
      MMSE: {direction: down, range: [0, 30]}
      BVRT: {direction: down, range: [0, 15]}
      IST: {direction: down, range: [0, 40]}
    function: {HIER: up}
    mood: {CESD: {direction: up, transform: log1p}}
  outcomes:
    dementia: {time: agedem, since: age, event: dem, beyond: [age, male, CEP, MMSE]} # APOE is not in the file
  describe: [age, male, CEP]
  describe_by: dem
model: {subtypes: 2, axes: 1}
report:
  title: ELPAC on PAQUID
