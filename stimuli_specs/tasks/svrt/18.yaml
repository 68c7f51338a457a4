kind: task
description: "SVRT 18: do six copies lie symmetrically?"
question: Is the layout of the shapes asymmetric or symmetric, left to right?
suite: svrt-500
augment: [flip-horizontal, flip-vertical]
objects:
  one: &three {count: 3, shape: {radius: 10, hole: 0.1}}
  other: *three
always: {same: [one, other]}
answers:
  asymmetric:
    - offset: {objects: [one.1, other.1], y: 0}
    - offset: {objects: [one.2, other.2], y: 0}
    - offset: {objects: [one.3, other.3], y: 0}
    - not: {mirrored: [one.1, other.1]}
  symmetric:
    - mirrored: [one.1, other.1]
    - mirrored: [one.2, other.2]
    - mirrored: [one.3, other.3]
