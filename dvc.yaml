# Studyline rewrites the stages that run it, from pipelines/. It keeps any others, without their comments.
stages:
  elpac:
    cmd: studyline run elpac
    deps:
    - pipelines/elpac.yaml
    - src/studyline
    - assets
    outs:
    - data/elpac/harmonised:
        persist: true
        cache: false
    - data/elpac/cohort:
        persist: true
        cache: false
    - data/elpac/features:
        persist: true
        cache: false
    - data/elpac/model:
        persist: true
        cache: false
    - data/elpac/folds:
        persist: true
        cache: false
    - data/elpac/transfer:
        persist: true
        cache: false
    - data/elpac/resamples:
        persist: true
        cache: false
    - data/elpac/evaluation:
        persist: true
        cache: false
    - data/elpac/report:
        persist: true
        cache: false
params:
- pipelines/elpac.yaml
metrics: []
