# yaml-language-server: $schema=schema.json
# The E-GEO demo: a small model rewrites a simulated catalogue, and two small rankers judge it. They download (450 MB),
# and need the language extra. For your own catalogue: studyline new NAME --study egeo --data FOLDER
study: egeo
seed: 0
compute: {threads: 2}
source: {simulated: 30}
split: {test: 0.5, validation: 0.5, unseen_kinds: garden}
engines:
  cross: {name: cross-encoder/ms-marco-MiniLM-L6-v2, revision: 233902d25c440f23af6f7d6e94d2946bac0bee0a}
  dense: {name: sentence-transformers/all-MiniLM-L6-v2, revision: 1110a243fdf4706b3f48f1d95db1a4f5529b4d41}
rewriters:
  smol: {name: HuggingFaceTB/SmolLM2-135M-Instruct, revision: 12fd25f77366fa6b3b4b768ec3050bf629380bac, batch_size: 16}
rewriting: {reply_tokens: 20, keep_original: true, drop_invented: true}
heuristics: {names: [competitive, fluent, minimalist, storytelling]}
optimiser: {rounds: 6}
robustness: {rounds: 18}
report:
  title: E-GEO on a simulated catalogue
