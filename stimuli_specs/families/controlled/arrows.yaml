kind: family
description: Arrows in both senses, equally often. Copies differ in size and tilt.
extends: arrows
shape:
  arrow: {head: {integer: [7, 9]}}
match: [box]
anchor: box
counterbalance: true
up_to:
  shift: 0.5
  scale: {uniform: [0.8, 1.2]}
  rotation: {uniform: [-10, 10]}
sizes:
  panel:
    shape:
      arrow: {head: {integer: [5, 6]}}
