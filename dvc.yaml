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
    - data/elpac/cohort:
        persist: true
    - data/elpac/features:
        persist: true
    - data/elpac/model:
        persist: true
    - data/elpac/folds:
        persist: true
    - data/elpac/transfer:
        persist: true
    - data/elpac/resamples:
        persist: true
    - data/elpac/evaluation:
        persist: true
    - data/elpac/report:
        persist: true
    metrics:
    - data/elpac/metrics.json:
        cache: false
        persist: true
