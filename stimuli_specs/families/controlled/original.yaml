kind: family
description: Random contours. Foils match in box and ink, and copies differ in size and tilt.
extends: original
match: [box, ink]
least_difference: 0.2
anchor: box
counterbalance: true
up_to:
  shift: 0.5
  scale: {uniform: [0.8, 1.2]}
  rotation: {uniform: [-10, 10]}
sizes:
  panel:
    shape:
      contour: {radius: 15, hole: 0.15}
