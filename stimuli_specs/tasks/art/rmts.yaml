kind: task
description: "ART relational match-to-sample: in which image does the lower pair show the upper pair's relation?"
question: In which image are the two lower shapes related in the same way as the two upper shapes?
suite: art-m50
canvas: [160, 160]
resolution: 128
size: panel
antialias: true
augment: jitter
objects:
  source: {count: 2, at: [40, 40], step: [80, 0], jitter: 5}
  target: &below {count: 2, at: [40, 120], step: [80, 0], jitter: 5}
  foil: *below
choices: [target, foil]
always:
  - names: [same-source, different-source]
    one_of:
      - [{same: source}, {same: target}, {different: [source.1, target.1, foil]}]
      - [{different: source}, {different: target}, {same: foil}, {different: [source, target, foil.1]}]
