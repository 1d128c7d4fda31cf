# EDMA on HybridQA with small local models. Settings were chosen on the first 50 questions, which are skipped here.
study: edma
seed: 0
compute: {threads: 2}
source: {kind: hybridqa, path: "${STUDYLINE_OPEN_DATA}/language/hybridqa"}
selection: {skip: 50}
judging:
  model:
    name: cross-encoder/ms-marco-MiniLM-L6-v2
    revision: 233902d25c440f23af6f7d6e94d2946bac0bee0a
    precision: bfloat16    # remove both on a CPU without it
reading:
  model:
    name: google/flan-t5-base
    revision: 7bcac572ce56db69c1ea7c8af255c5d7c9672fc2
    context_tokens: 2048
    precision: bfloat16
report:
  title: EDMA on HybridQA
