kind: task
description: "SVRT 6: are the two pairs of copies equally far apart?"
question: Are the distances within the two pairs of copies unequal or equal?
suite: svrt-500
augment: [flip-horizontal, flip-vertical]
objects:
  one: &pair {count: 2, shape: {radius: 10, hole: 0.1}}
  other: *pair
always:
  - same: one
  - same: other
  - different: [one.1, other.1]
  - spaced: {objects: [one, other], by: 21}
answers:
  unequal: [{not: {equal-distance: [one, other], margin: 21}}]
  equal: [{equal-distance: [one, other]}]
