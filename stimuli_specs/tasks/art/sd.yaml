kind: task
description: "ART same/different: are the two icons the same?"
question: Are the two shapes the same or different?
suite: art-m50
canvas: [160, 160]
resolution: 128
size: panel
antialias: true
augment: jitter
objects:
  pair: {count: 2, at: [40, 80], step: [80, 0], jitter: 5}
answers:
  same: [{same: pair}]
  different: [{different: pair}]
