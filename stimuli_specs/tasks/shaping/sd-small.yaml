kind: task
description: "SD with one of the pairs of SOSD and RMTS: two small objects, close together."
extends: sd
size: panel
objects:
  pair: {region: [32, 0, 64, 64]}
