kind: task
description: "SVRT 11: do the two shapes touch?"
question: Are the two shapes apart or touching?
suite: svrt-500
augment: [flip-horizontal, flip-vertical]
objects:
  large: {shape: {radius: 48, hole: 0.333}}
  small: {shape: {radius: 21, hole: 0.333}}
answers:
  apart: [{gap: {objects: [large, small], min: 8}}]
  touching: [{touch: [large, small]}]
