kind: family
description: Irregular polygons. Foils match in box and ink, and copies differ in size and tilt.
extends: irregular
match: [box, ink]
least_difference: 0.2
anchor: box
counterbalance: true
up_to:
  shift: 0.5
  scale: {uniform: [0.8, 1.2]}
  rotation: {uniform: [-10, 10]}
sizes:
  full:
    shape:
      irregular-polygon: {radius: {integer: [15, 23]}}
  pair:
    shape:
      irregular-polygon: {radius: {integer: [15, 23]}}
  panel:
    shape:
      irregular-polygon: {radius: {integer: [11, 13]}}
    padding: 3
