kind: task
description: "CVR: the same number of objects hold another, but not in the odd image."
question: Which image is the odd one out?
suite: cvr
odd_image: 4
attributes: {colour: {hue: [0, 360]}}
objects:
  large: {count: 3, size: {uniform: [34, 44]}, shape: {hole: 0.4}}
  small: {count: 3, size: {uniform: [9, 12]}}
gap: 2
variables:
  one: [inside: [small.1, large.1], not: {inside: [small.2, large.2]}]
  two: [inside: {objects: [small.1-2, large.1-2], each: true}, not: {inside: [small.3, large.3]}]
  three: [inside: {objects: [small, large], each: true}]
always:
  - same-colour: all
  - same-in: {objects: all.large, dimension: [shape, size]}
  - same-in: {objects: all.small, dimension: [shape, size]}
  - one_of:
      - {rest: $one, odd: {one_of: [$two, $three]}}
      - {rest: $two, odd: {one_of: [$one, $three]}}
      - {rest: $three, odd: {one_of: [$one, $two]}}
