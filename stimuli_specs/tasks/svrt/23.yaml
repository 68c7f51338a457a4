kind: task
description: "SVRT 23: are the two small shapes on the same side of the large outline?"
question: Are the two small shapes on the same side of the large outline, or on opposite sides?
suite: svrt-500
augment: [flip-horizontal, flip-vertical]
objects:
  large: {shape: {radius: 48, hole: 0.438}}
  small: {count: 2, shape: {radius: 10, hole: 0.1}}
always: {different: small}
answers:
  same-side:
    # The shares that the original's rejection leaves of its fair coin.
    - weights: [29, 71]
      one_of:
        - [{inside: [small.1, large]}, {inside: [small.2, large]}]
        - [{not: {inside: [small.1, large]}}, {not: {inside: [small.2, large]}}]
  opposite-sides: [{inside: [small.1, large]}, {not: {inside: [small.2, large]}}]
