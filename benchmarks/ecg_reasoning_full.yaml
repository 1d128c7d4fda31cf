# yaml-language-server: $schema=../pipelines/schema.json
# The released samples whose PTB-XL signals are at hand. The others only teach the floor. It needs the language extra.
study: ecg_reasoning
seed: 0
samples: ${STUDYLINE_OPEN_DATA}/ecg/reasoning
ecgs:
  ptbxl: {path: "${STUDYLINE_OPEN_DATA}/ecg/ptbxl"}
models:
  smolvlm: HuggingFaceTB/SmolVLM-256M-Instruct
protocol: {letters_only: true, reply_tokens: 24, chart_pixels: 1024}
compute: {threads: 2}
report:
  title: ECG-Reasoning-Benchmark on PTB-XL
