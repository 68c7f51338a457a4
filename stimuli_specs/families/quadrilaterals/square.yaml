kind: family
description: The square of Sablé-Meyer et al. (2021), and its four deviants.
shape:
  points:
    # Bottom left, bottom right, top right, top left. y runs down, so the paper's heights are negative.
    points: [[0, 0], [1.26, 0], [1.26, -1.26], [0, -1.26]]
    corner: 2
    scale: 19
style: {fill: true, colour: white, line_width: 0}
anchor: centroid
different:
  - set: {slide: 0.43}
  - set: {slide: -0.43}
  - set: {swing: 0.43}
  - set: {swing: -0.43}
# On half of the trials, five deviants surround one intact shape.
counterbalance: true
# Every deviant counts as different, however slight.
least_difference: 0
