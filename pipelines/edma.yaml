# yaml-language-server: $schema=schema.json
# The EDMA demo: questions about simulated rowing clubs, from a table, passages and emblems. Three small models download
# (1.6 GB). For your own files: studyline new NAME --study edma --data FOLDER
study: edma
seed: 0
compute: {threads: 2}
source: {simulated: 9}
judging:
  model: {name: cross-encoder/ms-marco-MiniLM-L6-v2, revision: 233902d25c440f23af6f7d6e94d2946bac0bee0a}
viewer: {name: HuggingFaceTB/SmolVLM-256M-Instruct, revision: d039ab0d4b9311b617e8ffec1d06c8464364aeb3}
reading:
  model: {name: google/flan-t5-base, revision: 7bcac572ce56db69c1ea7c8af255c5d7c9672fc2}
  words: 100
controls: {direct_words: 700}
report:
  title: EDMA on simulated rowing clubs
