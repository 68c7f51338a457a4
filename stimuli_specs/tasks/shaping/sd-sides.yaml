kind: task
description: "SD with one object on each side, at any height."
extends: sd
objects:
  pair: {count: 2, at: [32, 64], step: [64, 0], jitter: [8, 36]}
