kind: task
description: "SD with the objects side by side, in almost fixed places."
extends: sd
objects:
  pair: {count: 2, at: [32, 64], step: [64, 0], jitter: [4, 8]}
