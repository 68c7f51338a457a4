kind: suite
description: "Puebla & Bowers (2024), Simulation 5: train on ten families, and hold four out."
extends: premack
train: [original, irregular, regular, open, wider, scrambled, random-color, filled, lines, arrows]
paper_settings: {epochs: 20}
