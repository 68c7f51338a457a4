kind: task
description: "SVRT 13: does each small shape lie at the same offset from its large one?"
question: Are the two pairs of a large and a small shape arranged in a different or the same way?
suite: svrt-500
augment: [flip-horizontal, flip-vertical]
nesting: true
objects:
  large: {count: 2, shape: {radius: 32, hole: 0.5}}
  small: {count: 2, shape: {radius: 10, hole: 0.5}}
always:
  - same: large
  - same: small
  # The original nests a small shape in 34 to 51% of its images.
  - weights: [40, 60]
    one_of:
      - inside: [small.1, large.1]
      - [{not: {inside: [small.1, large.1]}}, {gap: {objects: [large.1, small.1], max: 20}}]
  - gap: {objects: [large.2, small.2], max: 20}
answers:
  different:
    - not: {equal-offset: [large.1, small.1, large.2, small.2], margin: 32}
    # Nor may the other pairing be a translation.
    - not: {equal-offset: [large.1, small.2, large.2, small.1], margin: 6}
  same: [{equal-offset: [large.1, small.1, large.2, small.2]}]
