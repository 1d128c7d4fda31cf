# yaml-language-server: $schema=schema.json
# The ChatQA demo. It simulates MIMIC-IV's discharge.csv.gz, writes conversations by rules, and puts them to retrieval
# and to one small model, which downloads (270 MB). It needs the language extra.
# For your own notes: studyline new NAME --study chatqa --data FILE
study: chatqa
seed: 0
source: {simulated: 200}
models:
  smol_135m: {name: HuggingFaceTB/SmolLM2-135M-Instruct, revision: 12fd25f77366fa6b3b4b768ec3050bf629380bac}
protocol: {conversations: 5, letters_only: true}
compute: {threads: 2}
report:
  title: ChatQA on simulated discharge summaries
