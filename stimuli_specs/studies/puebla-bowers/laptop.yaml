kind: study
description: "Puebla & Bowers (2024), Simulations 1-5, with small forms of six architectures. About a night."
models: [resnet-small, gamr-small, rvit-small, sa-rn-small, ocra-small, ocrabs-small]
suites: [premack, premack-rich]
seeds: 3
