kind: task
description: "CVR: the large object is always on one side of the small one, but not in the odd image."
question: Which image is the odd one out?
suite: cvr
odd_image: 4
attributes: {colour: {hue: [0, 360]}}
objects:
  large: {size: {uniform: [40, 51]}}
  small: {size: {uniform: [16, 22]}}
gap: 2
always:
  - same-colour: all
  - one_of:
      - - {rest: {left-of: [large, small]}, odd: {left-of: [small, large]}}
        - offset: {objects: [large, small], y: 0, within: 10}
      - - {rest: {left-of: [small, large]}, odd: {left-of: [large, small]}}
        - offset: {objects: [large, small], y: 0, within: 10}
      - - {rest: {above: [large, small]}, odd: {above: [small, large]}}
        - offset: {objects: [large, small], x: 0, within: 10}
      - - {rest: {above: [small, large]}, odd: {above: [large, small]}}
        - offset: {objects: [large, small], x: 0, within: 10}
