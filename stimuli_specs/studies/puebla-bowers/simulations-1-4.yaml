kind: study
description: "Puebla & Bowers (2024), Simulations 1-4: seven models on four tasks, tested on 14 families."
models: [resnet50, clip-vit, rvit, sa-rn, ocra, gamr, ocrabs]
suites: [premack]
seeds: 10
# The paper's OCRAbs had the released SVRT-1000 weights. To use that file: {weights: FILE}.
pretraining: svrt-1000
