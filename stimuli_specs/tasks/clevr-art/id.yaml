kind: task
description: "CLEVR-ART identity rules: in which image does the front row follow the back row's ABA, ABB or AAA?"
question: In which image does the front row repeat its objects in the same pattern as the back row?
extends: art/id
suite: clevr-art
size: full
resolution: 172
augment: []
camera: {turn: {integer: [-4, 10]}, lamp_jitter: 20}
objects:
  top: {at: [24, 24], step: [56, 0], jitter: 2}
  bottom: {at: [24, 136], step: [56, 0], jitter: 2}
  target: &last {at: [136, 136], jitter: 2}
  foil: *last
