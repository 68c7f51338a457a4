kind: study
description: SmolVLM-256M, with no examples, on the first test trials of same-different and match-to-sample.
models: [vlm:HuggingFaceTB/SmolVLM-256M-Instruct]
tasks: [sd, mts]
test_families: [original]
settings:
  test_size: 16
