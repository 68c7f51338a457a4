kind: family
description: Stars whose partner has another number of points.
shape:
  star:
    points: {integer: [4, 8]}
    radius: {uniform: [12, 22]}
    rotation: {uniform: [0, 360]}
different: {vary: [points]}
style: {line_width: 1, colour: black}
