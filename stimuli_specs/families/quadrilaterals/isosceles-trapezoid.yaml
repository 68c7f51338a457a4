kind: family
description: The isosceles trapezoid of Sablé-Meyer et al. (2021), and its four deviants.
extends: quadrilaterals/square
shape:
  points: {points: [[0, 0], [1.5, 0], [1.109, -1.362], [0.365, -1.362]]}
