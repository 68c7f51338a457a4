kind: family
description: Connected circles in both orders. Copies differ in size and tilt.
extends: connected-circles
anchor: box
counterbalance: true
up_to:
  shift: 0.5
  scale: {uniform: [0.8, 1.2]}
  rotation: {uniform: [-10, 10]}
