# yaml-language-server: $schema=../pipelines/schema.json
# ChatQA on the real discharge summaries of MTSamples. docs/notes.md says where they are published.
study: chatqa
seed: 0
restricted: false
source:
  path: ${STUDYLINE_OPEN_DATA}/notes/mtsamples/discharge_summaries.csv
  columns: {text: transcription}
models:
  smol_135m: {name: HuggingFaceTB/SmolLM2-135M-Instruct, revision: 12fd25f77366fa6b3b4b768ec3050bf629380bac}
  smol_360m: {name: HuggingFaceTB/SmolLM2-360M-Instruct, revision: a10cc1512eabd3dde888204e902eca88bddb4951}
protocol: {conversations: 20, letters_only: true}
compute: {threads: 2}
report:
  title: ChatQA on the discharge summaries of MTSamples
