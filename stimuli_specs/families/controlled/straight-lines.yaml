kind: family
description: Straight lines. Length is the difference, so box and ink still tell the answer.
extends: straight-lines
least_difference: 0.25
declared_cues: [box, ink]
anchor: box
counterbalance: true
up_to:
  shift: 0.5
  scale: {uniform: [0.95, 1.05]}
  rotation: {uniform: [-10, 10]}
sizes:
  panel:
    shape:
      line: {length: {integer: [10, 40]}}
