kind: suite
description: "Puebla & Bowers (2024), Simulations 1-4: train on Original, test on all 14 families."
tasks: [mts, sd, sosd, rmts]
train: [original]
test:
  - original
  - irregular
  - regular
  - open
  - wider
  - scrambled
  - random-color
  - filled
  - lines
  - arrows
  - rectangles
  - straight-lines
  - connected-squares
  - connected-circles
trials: {train: 28000, validation: 5600, test: 11200}
trials_by_task:
  sosd: {train: 98000, validation: 14000, test: 28000}
  rmts: {train: 196000, validation: 28000, test: 56000}
  rmts-disjoint: {train: 196000, validation: 28000, test: 56000}
