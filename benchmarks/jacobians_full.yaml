# yaml-language-server: $schema=../pipelines/schema.json
# GPT-2's twelve blocks on WikiText-2.
study: jacobians
seed: 0
pretrained: {name: openai-community/gpt2, revision: 607a30d783dfa663caf39e06633721c8d4cfcd7e}
texts: {path: "${STUDYLINE_OPEN_DATA}/language/wikitext2/test.txt"}
contexts: {count: 12, tokens: 32}
report:
  title: GPT-2's Jacobians on WikiText-2
