kind: family
description: Regular polygons of equal perimeter. Copies differ in size and orientation.
extends: regular
shape:
  polygon: {sides: {integer: [3, 6]}, radius: {integer: [15, 23]}}
match: [ink]
least_difference: 0.1
anchor: box
counterbalance: true
up_to:
  shift: 0.5
  scale: {uniform: [0.8, 1.2]}
  rotation: {uniform: [0, 360]}
sizes:
  panel:
    shape:
      polygon: {radius: {integer: [11, 13]}}
    padding: 3
