kind: task
description: "ART distribution-of-3: in which image do both rows hold the same three icons?"
question: In which image does the lower row hold the same three shapes as the upper row, in any order?
suite: art-m50
canvas: [160, 160]
resolution: 128
size: panel
antialias: true
augment: jitter
objects:
  top: {count: 3, at: [40, 40], step: [48, 0], jitter: 5}
  bottom: {count: 2, at: [40, 120], step: [48, 0], jitter: 5}
  target: {at: [136, 120], jitter: 5}
  foil: {count: 3, at: [136, 120], jitter: 5}
choices: [target, foil.1, foil.2, foil.3]
always:
  - different: [top, foil.3]
  - same: [bottom.1, foil.1]
  - same: [bottom.2, foil.2]
  - one_of:
      - [{same: [top.1, bottom.1]}, {same: [top.2, bottom.2]}, {same: [top.3, target]}]
      - [{same: [top.1, bottom.1]}, {same: [top.3, bottom.2]}, {same: [top.2, target]}]
      - [{same: [top.2, bottom.1]}, {same: [top.1, bottom.2]}, {same: [top.3, target]}]
      - [{same: [top.2, bottom.1]}, {same: [top.3, bottom.2]}, {same: [top.1, target]}]
      - [{same: [top.3, bottom.1]}, {same: [top.1, bottom.2]}, {same: [top.2, target]}]
      - [{same: [top.3, bottom.1]}, {same: [top.2, bottom.2]}, {same: [top.1, target]}]
