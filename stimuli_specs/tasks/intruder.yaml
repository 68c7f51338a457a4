kind: task
description: The intruder among six shapes, after Sablé-Meyer et al. (2021).
question: Which shape is unlike the other five?
suite: quadrilaterals
background: black
antialias: true
canvas: 192
objects:
  top-left: {at: [34, 60]}
  top-middle: {at: [96, 60]}
  top-right: {at: [158, 60]}
  bottom-left: {at: [34, 132]}
  bottom-middle: {at: [96, 132]}
  bottom-right: {at: [158, 132]}
attributes:
  rotation: {deal: [-25, -15, -5, 5, 15, 25]}
  scale: {deal: [0.875, 0.925, 0.975, 1.025, 1.075, 1.125]}
odd_object: [top-left, top-middle, top-right, bottom-left, bottom-middle, bottom-right]
always:
  - same: rest
  - different: [rest, odd]
