kind: family
description: An arch that runs into a cup. A different object is its mirror image.
shape:
  points:
    points: [[-1, 0], [-1, -1], [0, -1], [0, 1], [1, 1], [1, 0]]
    closed: false
    scale: {integer: [10, 24]}
different:
  set: {mirror: true}
anchor: origin
sizes:
  pair:
    shape:
      points: {scale: {integer: [10, 22]}}
  panel:
    shape:
      points: {scale: {choice: [5, 6, 7, 8, 9, 10, 11, 12], weights: [8, 8, 7, 6, 6, 5, 4, 3]}}
