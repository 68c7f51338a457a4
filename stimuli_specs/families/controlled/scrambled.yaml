kind: family
description: Regular polygons that are all cut into quadrants. A different one has another number of sides.
extends: scrambled
shape:
  polygon: {sides: {integer: [3, 6]}, radius: {integer: [14, 19]}, split: 2}
different: {vary: sides, redraw: rotation}
match: [box, ink]
least_difference: 0.17
anchor: box
counterbalance: true
up_to:
  shift: 0.5
  scale: {uniform: [0.8, 1.2]}
  rotation: {uniform: [-10, 10]}
sizes:
  panel:
    shape:
      polygon: {radius: 11}
    padding: 0
