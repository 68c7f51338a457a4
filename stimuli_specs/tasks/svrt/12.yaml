kind: task
description: "SVRT 12: are the two small shapes equally far from the large one?"
question: Are the distances from the large shape to the two small ones unequal or equal?
suite: svrt-500
augment: [flip-horizontal, flip-vertical]
objects:
  large: {shape: {radius: 21, hole: 0.476}}
  small: {count: 2, shape: {radius: 10, hole: 0.5}}
always: {different: small}
# An isosceles triangle, whose apex is named first.
answers:
  unequal: [{on-circle: {objects: [small, large], arcs: [null, [18, 90], null], radius: [12.8, 76.8]}}]
  equal: [{on-circle: {objects: [large, small], arcs: [null, [18, 90], null], radius: [12.8, 76.8]}}]
