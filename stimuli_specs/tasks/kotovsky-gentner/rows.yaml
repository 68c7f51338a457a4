kind: task
description: Match rows by symmetry or steady change, after Kotovsky & Gentner (1996).
question: Which row below is more like the row above, the left or the right?
suite: kotovsky-gentner
canvas: 192
antialias: true
variables: {sample: size, choices: size, polarity: same}
attributes: {size: {choice: [10, 15, 22]}, colour: {choice: ["#a9c4f0", "#4f80d0", "#102870"]}}
objects:
  sample: {count: 3, at: [71, 56], step: [25, 0]}
  left: {count: 3, at: [18, 136], step: [25, 0]}
  right: {count: 3, at: [124, 136], step: [25, 0]}
always:
  - same-except: {objects: sample, dimension: $sample}
  - same-except: {objects: [left, right], dimension: $choices}
  - different-shape: [sample.1, left.1]
  - names: [symmetry, monotonic]
    one_of:
      - - same-in: {objects: [sample.1, sample.3], dimension: $sample}
        - different-in: {objects: sample.1-2, dimension: $sample}
      - one_of:
          - increasing: {objects: sample, dimension: $sample}
          - decreasing: {objects: sample, dimension: $sample}
  # The foil has the very objects of the match, in an order that shows neither polarity of its relation.
  - different-relation: {objects: [left, right], dimension: $choices, order: either, rearranged: true}
answers:
  left: [same-relation: {objects: [sample, left], dimension: [$sample, $choices], order: $polarity}]
  right: [same-relation: {objects: [sample, right], dimension: [$sample, $choices], order: $polarity}]
