kind: family
description: As hooks, but copies differ in size and tilt.
extends: hooks.yaml
counterbalance: true
least_difference: 0.08
up_to: {shift: 0.5, scale: {uniform: [0.8, 1.2]}, rotation: {uniform: [-10, 10]}}
