kind: task
description: "SVRT 8: does the large shape hold a small copy of itself?"
question: Does the large shape hold a small copy of itself, no or yes?
suite: svrt-500
augment: [flip-horizontal, flip-vertical]
objects:
  large: {shape: {radius: 48, hole: 0.438}}
  small: {shape: {radius: 48, hole: 0.438}, scale: 0.5}
answers:
  "no":
    # The shares that the original's rejection leaves of its fair coin.
    - weights: [84, 16]
      one_of:
        - [{same: [large, small]}, {not: {inside: [small, large]}}]
        - [{different: [large, small]}, {inside: [small, large]}]
  "yes": [{same: [large, small]}, {inside: [small, large]}]
