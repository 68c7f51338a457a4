# A family: what objects look like, and what makes a different one.
# See it with: cogrel preview mts --family THIS_FILE --out sheet.png
kind: family
version: 1
description: Stars whose partner has another number of points.

# Name one shape; `cogrel list shapes` has them all. Each value is either fixed, or drawn for each object:
# {integer: [low, high]}, {uniform: [low, high]} or {choice: [a, b, c]}.
shape:
  star:
    points: {integer: [4, 8]}
    radius: {uniform: [12, 22]}
    rotation: {uniform: [0, 360]}

# A different object keeps every value that is not named here.
# Those under `vary` must change, and those under `redraw` are drawn again and may repeat.
different:
  vary: [points]
  redraw: [rotation]

style:
  line_width: 1
  colour: black  # or "#d55e00", in quotes
  fill: false
