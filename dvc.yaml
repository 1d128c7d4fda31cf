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
  neurodoc:
    cmd: studyline run neurodoc
    deps:
    - pipelines/neurodoc.yaml
    - src/studyline
    - assets
    outs:
    - data/neurodoc/imagery_entry:
        persist: true
        cache: false
    - data/neurodoc/oddball_entry:
        persist: true
        cache: false
    - data/neurodoc/imagery_windows:
        persist: true
        cache: false
    - data/neurodoc/oddball_windows:
        persist: true
        cache: false
    - data/neurodoc/imagery_band_power_scores:
        persist: true
        cache: false
    - data/neurodoc/imagery_tangent_space_scores:
        persist: true
        cache: false
    - data/neurodoc/imagery_eegnet_scores:
        persist: true
        cache: false
    - data/neurodoc/imagery_transformer_scores:
        persist: true
        cache: false
    - data/neurodoc/oddball_band_power_scores:
        persist: true
        cache: false
    - data/neurodoc/oddball_tangent_space_scores:
        persist: true
        cache: false
    - data/neurodoc/oddball_eegnet_scores:
        persist: true
        cache: false
    - data/neurodoc/oddball_transformer_scores:
        persist: true
        cache: false
    - data/neurodoc/evaluation:
        persist: true
        cache: false
    - data/neurodoc/report:
        persist: true
        cache: false
  eegx:
    cmd: studyline run eegx
    deps:
    - pipelines/eegx.yaml
    - src/studyline
    - assets
    outs:
    - data/eegx/imagery_entry:
        persist: true
        cache: false
    - data/eegx/imagery_windows:
        persist: true
        cache: false
    - data/eegx/imagery_cleaned:
        persist: true
        cache: false
    - data/eegx/clinic_cleaned_corpus:
        persist: true
        cache: false
    - data/eegx/headband_cleaned_corpus:
        persist: true
        cache: false
    - data/eegx/holdouts:
        persist: true
        cache: false
    - data/eegx/encoder:
        persist: true
        cache: false
    - data/eegx/model:
        persist: true
        cache: false
    - data/eegx/pretrained:
        persist: true
        cache: false
    - data/eegx/raw_targets_ablated:
        persist: true
        cache: false
    - data/eegx/waveform_loss_ablated:
        persist: true
        cache: false
    - data/eegx/channel_index_ablated:
        persist: true
        cache: false
    - data/eegx/probes:
        persist: true
        cache: false
    - data/eegx/tuned:
        persist: true
        cache: false
    - data/eegx/reconstructions:
        persist: true
        cache: false
    - data/eegx/imagery_band_power_scores:
        persist: true
        cache: false
    - data/eegx/imagery_tangent_space_scores:
        persist: true
        cache: false
    - data/eegx/imagery_eegnet_scores:
        persist: true
        cache: false
    - data/eegx/evaluation:
        persist: true
        cache: false
    - data/eegx/report:
        persist: true
        cache: false
  chatqa:
    cmd: studyline run chatqa
    deps:
    - pipelines/chatqa.yaml
    - src/studyline
    - assets
    outs:
    - data/chatqa/notes:
        persist: true
        cache: false
    - data/chatqa/facts:
        persist: true
        cache: false
    - data/chatqa/questions:
        persist: true
        cache: false
    - data/chatqa/retrieval:
        persist: true
        cache: false
    - data/chatqa/smol_135m_answers:
        persist: true
        cache: false
    - data/chatqa/release:
        persist: true
        cache: false
    - data/chatqa/evaluation:
        persist: true
        cache: false
    - data/chatqa/report:
        persist: true
        cache: false
  eclipse:
    cmd: studyline run eclipse
    deps:
    - pipelines/eclipse.yaml
    - src/studyline
    - assets
    outs:
    - data/eclipse/rendered:
        persist: true
        cache: false
    - data/eclipse/frames:
        persist: true
        cache: false
    - data/eclipse/weights:
        persist: true
        cache: false
    - data/eclipse/poses:
        persist: true
        cache: false
    - data/eclipse/model:
        persist: true
        cache: false
    - data/eclipse/neighbours:
        persist: true
        cache: false
    - data/eclipse/evaluation:
        persist: true
        cache: false
    - data/eclipse/report:
        persist: true
        cache: false
  ecg_delineation:
    cmd: studyline run ecg_delineation
    deps:
    - pipelines/ecg_delineation.yaml
    - src/studyline
    - assets
    outs:
    - data/ecg_delineation/simulated:
        persist: true
        cache: false
    - data/ecg_delineation/records:
        persist: true
        cache: false
    - data/ecg_delineation/agreement:
        persist: true
        cache: false
    - data/ecg_delineation/delineator:
        persist: true
        cache: false
    - data/ecg_delineation/waves:
        persist: true
        cache: false
    - data/ecg_delineation/model:
        persist: true
        cache: false
    - data/ecg_delineation/evaluation:
        persist: true
        cache: false
    - data/ecg_delineation/report:
        persist: true
        cache: false
  ecg_reasoning:
    cmd: studyline run ecg_reasoning
    deps:
    - pipelines/ecg_reasoning.yaml
    - src/studyline
    - assets
    outs:
    - data/ecg_reasoning/simulated:
        persist: true
        cache: false
    - data/ecg_reasoning/questions:
        persist: true
        cache: false
    - data/ecg_reasoning/measuring:
        persist: true
        cache: false
    - data/ecg_reasoning/evaluation:
        persist: true
        cache: false
    - data/ecg_reasoning/report:
        persist: true
        cache: false
  edisco:
    cmd: studyline run edisco
    deps:
    - pipelines/edisco.yaml
    - src/studyline
    - assets
    outs:
    - data/edisco/training_instances:
        persist: true
        cache: false
    - data/edisco/training_labels:
        persist: true
        cache: false
    - data/edisco/test_instances:
        persist: true
        cache: false
    - data/edisco/test_labels:
        persist: true
        cache: false
    - data/edisco/model:
        persist: true
        cache: false
    - data/edisco/solutions:
        persist: true
        cache: false
    - data/edisco/evaluation:
        persist: true
        cache: false
    - data/edisco/report:
        persist: true
        cache: false
  eat:
    cmd: studyline run eat
    deps:
    - pipelines/eat.yaml
    - src/studyline
    - assets
    outs:
    - data/eat/items:
        persist: true
        cache: false
    - data/eat/training_windows:
        persist: true
        cache: false
    - data/eat/diagnosis:
        persist: true
        cache: false
    - data/eat/update:
        persist: true
        cache: false
    - data/eat/controls:
        persist: true
        cache: false
    - data/eat/model:
        persist: true
        cache: false
    - data/eat/scores:
        persist: true
        cache: false
    - data/eat/timings:
        persist: true
        cache: false
    - data/eat/evaluation:
        persist: true
        cache: false
    - data/eat/report:
        persist: true
        cache: false
  editors:
    cmd: studyline run editors
    deps:
    - pipelines/editors.yaml
    - src/studyline
    - assets
    outs:
    - data/editors/excerpts:
        persist: true
        cache: false
    - data/editors/facts:
        persist: true
        cache: false
    - data/editors/subspace:
        persist: true
        cache: false
    - data/editors/warm_up:
        persist: true
        cache: false
    - data/editors/attributor:
        persist: true
        cache: false
    - data/editors/control_attributors:
        persist: true
        cache: false
    - data/editors/briefs:
        persist: true
        cache: false
    - data/editors/imitators:
        persist: true
        cache: false
    - data/editors/model:
        persist: true
        cache: false
    - data/editors/answers:
        persist: true
        cache: false
    - data/editors/imitations:
        persist: true
        cache: false
    - data/editors/evaluation:
        persist: true
        cache: false
    - data/editors/report:
        persist: true
        cache: false
  jacobians:
    cmd: studyline run jacobians
    deps:
    - pipelines/jacobians.yaml
    - src/studyline
    - assets
    outs:
    - data/jacobians/windows:
        persist: true
        cache: false
    - data/jacobians/trained:
        persist: true
        cache: false
    - data/jacobians/untrained:
        persist: true
        cache: false
    - data/jacobians/evaluation:
        persist: true
        cache: false
    - data/jacobians/report:
        persist: true
        cache: false
  edma:
    cmd: studyline run edma
    deps:
    - pipelines/edma.yaml
    - src/studyline
    - assets
    outs:
    - data/edma/corpus:
        persist: true
        cache: false
    - data/edma/budget:
        persist: true
        cache: false
    - data/edma/criteria:
        persist: true
        cache: false
    - data/edma/partitions:
        persist: true
        cache: false
    - data/edma/answers:
        persist: true
        cache: false
    - data/edma/control_answers:
        persist: true
        cache: false
    - data/edma/evaluation:
        persist: true
        cache: false
    - data/edma/report:
        persist: true
        cache: false
  egeo:
    cmd: studyline run egeo
    deps:
    - pipelines/egeo.yaml
    - src/studyline
    - assets
    outs:
    - data/egeo/queries:
        persist: true
        cache: false
    - data/egeo/budget:
        persist: true
        cache: false
    - data/egeo/screening:
        persist: true
        cache: false
    - data/egeo/searches:
        persist: true
        cache: false
    - data/egeo/model:
        persist: true
        cache: false
    - data/egeo/trials:
        persist: true
        cache: false
    - data/egeo/attacks:
        persist: true
        cache: false
    - data/egeo/evaluation:
        persist: true
        cache: false
    - data/egeo/report:
        persist: true
        cache: false
  echo2:
    cmd: studyline run echo2
    deps:
    - pipelines/echo2.yaml
    - src/studyline
    - assets
    outs:
    - data/echo2/parts:
        persist: true
        cache: false
    - data/echo2/runs:
        persist: true
        cache: false
    - data/echo2/curves:
        persist: true
        cache: false
    - data/echo2/model:
        persist: true
        cache: false
    - data/echo2/control_runs:
        persist: true
        cache: false
    - data/echo2/control_curves:
        persist: true
        cache: false
    - data/echo2/scores:
        persist: true
        cache: false
    - data/echo2/broadcasts:
        persist: true
        cache: false
    - data/echo2/simulations:
        persist: true
        cache: false
    - data/echo2/evaluation:
        persist: true
        cache: false
    - data/echo2/report:
        persist: true
        cache: false
  dasa:
    cmd: studyline run dasa
    deps:
    - pipelines/dasa.yaml
    - src/studyline
    - assets
    outs:
    - data/dasa/clips:
        persist: true
        cache: false
    - data/dasa/dense:
        persist: true
        cache: false
    - data/dasa/model:
        persist: true
        cache: false
    - data/dasa/unweighted:
        persist: true
        cache: false
    - data/dasa/scores:
        persist: true
        cache: false
    - data/dasa/evaluation:
        persist: true
        cache: false
    - data/dasa/report:
        persist: true
        cache: false
  egca:
    cmd: studyline run egca
    deps:
    - pipelines/egca.yaml
    - src/studyline
    - assets
    outs:
    - data/egca/parts:
        persist: true
        cache: false
    - data/egca/judge:
        persist: true
        cache: false
    - data/egca/model:
        persist: true
        cache: false
    - data/egca/ddpm:
        persist: true
        cache: false
    - data/egca/rescaled:
        persist: true
        cache: false
    - data/egca/bounded_runs:
        persist: true
        cache: false
    - data/egca/paths:
        persist: true
        cache: false
    - data/egca/evaluation:
        persist: true
        cache: false
    - data/egca/report:
        persist: true
        cache: false
  eenas:
    cmd: studyline run eenas
    deps:
    - pipelines/eenas.yaml
    - src/studyline
    - assets
    outs:
    - data/eenas/networks_rows:
        persist: true
        cache: false
    - data/eenas/edge_rows:
        persist: true
        cache: false
    - data/eenas/cell_table:
        persist: true
        cache: false
    - data/eenas/networks_folds:
        persist: true
        cache: false
    - data/eenas/edge_folds:
        persist: true
        cache: false
    - data/eenas/model:
        persist: true
        cache: false
    - data/eenas/mobile_front:
        persist: true
        cache: false
    - data/eenas/cell_front:
        persist: true
        cache: false
    - data/eenas/evaluation:
        persist: true
        cache: false
    - data/eenas/report:
        persist: true
        cache: false
  e0:
    cmd: studyline run e0
    deps:
    - pipelines/e0.yaml
    - src/studyline
    - assets
    outs:
    - data/e0/episodes:
        persist: true
        cache: false
    - data/e0/connection:
        persist: true
        cache: false
    - data/e0/weights:
        persist: true
        cache: false
    - data/e0/model:
        persist: true
        cache: false
    - data/e0/rivals:
        persist: true
        cache: false
    - data/e0/scores:
        persist: true
        cache: false
    - data/e0/evaluation:
        persist: true
        cache: false
    - data/e0/report:
        persist: true
        cache: false
  tokamak:
    cmd: studyline run tokamak
    deps:
    - pipelines/tokamak.yaml
    - src/studyline
    - assets
    outs:
    - data/tokamak/discharges:
        persist: true
        cache: false
    - data/tokamak/goal:
        persist: true
        cache: false
    - data/tokamak/ensemble:
        persist: true
        cache: false
    - data/tokamak/converter:
        persist: true
        cache: false
    - data/tokamak/model:
        persist: true
        cache: false
    - data/tokamak/ablations:
        persist: true
        cache: false
    - data/tokamak/scores:
        persist: true
        cache: false
    - data/tokamak/evaluation:
        persist: true
        cache: false
    - data/tokamak/report:
        persist: true
        cache: false
params:
- pipelines/chatqa.yaml
- pipelines/dasa.yaml
- pipelines/e0.yaml
- pipelines/eat.yaml
- pipelines/ecg_delineation.yaml
- pipelines/ecg_reasoning.yaml
- pipelines/echo2.yaml
- pipelines/eclipse.yaml
- pipelines/edisco.yaml
- pipelines/editors.yaml
- pipelines/edma.yaml
- pipelines/eegx.yaml
- pipelines/eenas.yaml
- pipelines/egca.yaml
- pipelines/egeo.yaml
- pipelines/elpac.yaml
- pipelines/jacobians.yaml
- pipelines/neurodoc.yaml
- pipelines/tokamak.yaml
metrics: []
