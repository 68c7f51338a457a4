kind: study
description: "Webb, Mondal & Cohen (2023), CLEVR-ART: two rules on rendered solids, tested on new attributes."
models: [ocrabs, slot-transformer, slot-rn, slot-in, slot-corelnet, slot-esbn, slot-gamr, gamr]
suites: [clevr-art]
seeds: 5
pretraining: clevr-art-displays
