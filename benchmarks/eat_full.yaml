# yaml-language-server: $schema=../pipelines/schema.json
# SmolLM2, trained on WikiText-2's validation file and scored on its test file.
study: eat
seed: 0
compute: {threads: 2}
pretrained: {name: HuggingFaceTB/SmolLM2-135M-Instruct, revision: 12fd25f77366fa6b3b4b768ec3050bf629380bac}
texts: {path: "${STUDYLINE_OPEN_DATA}/language/wikitext2/valid.txt"}
test_texts: {path: "${STUDYLINE_OPEN_DATA}/language/wikitext2/test.txt"}
tasks:
  endings: {questions: 48}
tests: {windows: 40, hidden_keys: 32}
training: {tokens: 20000}
report:
  title: EAT with SmolLM2 on WikiText-2
