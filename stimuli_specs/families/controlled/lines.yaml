kind: family
description: The Lines figure and its mirror image, equally often. Copies differ in size and tilt.
extends: lines
anchor: box
counterbalance: true
up_to:
  shift: 0.5
  scale: {uniform: [0.8, 1.2]}
  rotation: {uniform: [-10, 10]}
sizes:
  panel:
    shape:
      points: {scale: {integer: [7, 10]}}
