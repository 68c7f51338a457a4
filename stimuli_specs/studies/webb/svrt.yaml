kind: study
description: "Webb, Mondal & Cohen (2023), SVRT: 23 problems, with 500 or 1,000 training images each."
# The paper quotes its GAMR, ResNet and Attn-ResNet figures from earlier work. Here they are trained.
models: [ocrabs, slot-transformer, slot-rn, slot-in, slot-corelnet, slot-esbn, slot-gamr, gamr, resnet50,
         attn-resnet]
suites: [svrt-500, svrt-1000]
# The published standard errors are across problems.
seeds: 1
pretraining:
  - {suite: svrt-500, for_suites: svrt-500}
  - {suite: svrt-1000, for_suites: svrt-1000}
