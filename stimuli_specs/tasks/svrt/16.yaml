kind: task
description: "SVRT 16: are the shapes at mirrored positions copies, or mirror images?"
question: Are the shapes that face each other copies or mirror images?
suite: svrt-500
augment: [flip-horizontal, flip-vertical]
objects:
  one: &three {count: 3, shape: {radius: 10, hole: 0.1}}
  other: *three
always:
  - same: one
  - mirrored: [one.1, other.1]
  - mirrored: [one.2, other.2]
  - mirrored: [one.3, other.3]
answers:
  copies: [{same: [one, other]}]
  mirror-images:
    - reflected: [one.1, other.1]
    - reflected: [one.2, other.2]
    - reflected: [one.3, other.3]
