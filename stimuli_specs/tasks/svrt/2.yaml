kind: task
description: "SVRT 2: is the small shape far from the outline around it, or next to it?"
question: Is the small shape far from the outline of the large one, or near it?
suite: svrt-500
augment: [flip-horizontal, flip-vertical]
objects:
  large: {shape: {radius: 48, hole: 0.438}}
  small: {shape: {radius: 10, hole: 0.1}}
always: {inside: [small, large]}
answers:
  far: [{gap: {objects: [small, large], min: 13.5}}]
  near: [{gap: {objects: [small, large], min: 2, max: 2.3}}]
