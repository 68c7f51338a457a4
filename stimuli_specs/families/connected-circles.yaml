kind: family
description: Two unequal circles, one on top of the other. In a different object they change places.
shape:
  stacked-circles:
    upper: {choice: [6, 10, 14, 18], weights: [5, 4, 3, 2]}
    lower: {choice: [6, 10, 14, 18], weights: [5, 4, 3, 2]}
different: {swap: [upper, lower]}
anchor: origin
sizes:
  pair:
    shape:
      stacked-circles:
        upper: {choice: [6, 10, 14, 18], weights: [5, 4, 4, 3]}
        lower: {choice: [6, 10, 14, 18], weights: [5, 4, 4, 3]}
  panel:
    shape:
      stacked-circles:
        upper: {choice: [4, 8, 12], weights: [4, 3, 1]}
        lower: {choice: [4, 8, 12], weights: [4, 3, 1]}
