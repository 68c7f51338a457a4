kind: family
description: Rectangles of equal perimeter. Their proportions, and so their boxes, are the difference.
extends: rectangles
different: {redraw: [width, height]}
match: [ink]
least_difference: 0.17
declared_cues: [box]
anchor: box
counterbalance: true
up_to:
  shift: 0.5
  scale: {uniform: [0.8, 1.2]}
  rotation: {uniform: [-10, 10]}
