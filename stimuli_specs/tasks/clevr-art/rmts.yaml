kind: task
description: "CLEVR-ART relational match-to-sample: in which image does the front pair show the back pair's relation?"
question: In which image are the two front objects related in the same way as the two back objects?
extends: art/rmts
suite: clevr-art
size: full
resolution: 172
augment: []
camera: {turn: {integer: [-4, 10]}, lamp_jitter: 20}
objects:
  source: {at: [52, 24], step: [56, 0], jitter: 2}
  target: &front {at: [52, 136], step: [56, 0], jitter: 2}
  foil: *front
