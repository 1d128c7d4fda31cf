# yaml-language-server: $schema=../pipelines/schema.json
# As jacobians_full.yaml, on the thirty blocks of SmolLM2, a Llama.
study: jacobians
seed: 0
pretrained: {name: HuggingFaceTB/SmolLM2-135M-Instruct, revision: 12fd25f77366fa6b3b4b768ec3050bf629380bac}
texts: {path: "${STUDYLINE_OPEN_DATA}/language/wikitext2/test.txt"}
contexts: {count: 8, tokens: 32}
report:
  title: SmolLM2's Jacobians on WikiText-2
