kind: task
description: "SVRT 4: is the small shape inside the large one?"
question: Is the small shape outside or inside the large one?
suite: svrt-500
augment: [flip-horizontal, flip-vertical]
objects:
  large: {shape: {radius: 48, hole: 0.438}}
  small: {shape: {radius: 10, hole: 0.1}}
answers:
  outside: [{not: {inside: [small, large]}}]
  inside: [{inside: [small, large]}]
