kind: study
description: "Puebla & Bowers (2024), Simulation 5: three models trained on ten families, with four held out."
models: [resnet50, gamr, clip-vit]
suites: [premack-rich]
seeds: 10
