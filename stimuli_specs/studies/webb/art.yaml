kind: study
description: "Webb, Mondal & Cohen (2023), ART: four rules, with 0, 50, 85 or 95 of 100 icons held out."
# The paper quotes its GAMR and ResNet figures from earlier work. Here they are trained.
models: [ocrabs, slot-transformer, slot-rn, slot-in, slot-corelnet, slot-esbn, slot-gamr, gamr, resnet50, mae]
suites: [art-m0, art-m50, art-m85, art-m95]
tasks_by_model:
  mae: [art/dist3, art/id]
seeds: 10
pretraining: art-displays
