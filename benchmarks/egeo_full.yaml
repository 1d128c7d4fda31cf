# E-GEO on 28 ESCI queries with small local models. The kinds are model-labelled.
study: egeo
seed: 0
compute: {threads: 2}
source: {kind: esci, path: "${STUDYLINE_OPEN_DATA}/language/esci"}
split:
  test: 0.45
  targets: 10
  kinds: {printing: [printer, toner, hp], television: [tv, soundbar, mount], cases: [case, rucksack]}
  unseen_kinds: printing
engines:
  cross: {name: cross-encoder/ms-marco-MiniLM-L6-v2, revision: 233902d25c440f23af6f7d6e94d2946bac0bee0a}
  dense: {name: sentence-transformers/all-MiniLM-L6-v2, revision: 1110a243fdf4706b3f48f1d95db1a4f5529b4d41}
rewriters:    # remove precision on a CPU without bfloat16
  smol_135m:
    name: HuggingFaceTB/SmolLM2-135M-Instruct
    revision: 12fd25f77366fa6b3b4b768ec3050bf629380bac
    precision: bfloat16
    batch_size: 64
  smol_360m:
    name: HuggingFaceTB/SmolLM2-360M-Instruct
    revision: a10cc1512eabd3dde888204e902eca88bddb4951
    precision: bfloat16
    batch_size: 64
lineup: {rewriter: smol_135m, engines: cross}
rewriting: {reply_tokens: 64, keep_original: true, drop_invented: true}
optimiser: {rounds: 10}
robustness: {rounds: 24}
report:
  title: E-GEO on ESCI titles
