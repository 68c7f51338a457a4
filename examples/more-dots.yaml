kind: task
description: Which side has more dots? Total area, dot size, spread and density are matched in turn.
question: Which side has more dots, the left or the right?
suite: more-dots-suite.yaml
canvas: [192, 96]
antialias: true
gap: 2
variables: {ratio: 2}
objects:
  left: {count: {integer: [4, 16]}, region: [0, 0, 96, 96]}
  right: {count: {integer: [4, 16]}, region: [96, 0, 96, 96]}
always:
  - same: [left, right]
  - names: [same-area, same-size]
    one_of:
      - [has: {objects: [left, right], area: {uniform: [160, 360]}}, same-area: [left, right]]
      - [has: {objects: [left, right], size: {uniform: [4.5, 7.5]}}, same-size: [left, right]]
  - names: [same-spread, same-density]
    one_of:
      - [has: {objects: [left, right], spread: {uniform: [60, 80]}}, same-spread: [left, right]]
      - [has: {objects: [left, right], density: {uniform: [3, 3.8]}}, same-density: [left, right]]
answers:
  left: [more: {objects: [left, right], by: [$ratio, $ratio]}]
  right: [more: {objects: [right, left], by: [$ratio, $ratio]}]
