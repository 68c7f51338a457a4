kind: task
version: 1
canvas: 32
variables: {ratio: 2}
odd_image: 3
objects:
  dots: {count: {integer: [1, 2]}, size: {uniform: [4, 12]}, colour: {palette: 3}}
always:
  - same-size: rest
  - different-size: {objects: [rest.dots.1, odd.dots.1], by: $ratio}
