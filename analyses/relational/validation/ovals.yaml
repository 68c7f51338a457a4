kind: family
description: Ellipses that differ only a little, in their proportions.
shape:
  ellipse: {radius: {integer: [20, 26]}, aspect: {choice: [0.4, 0.6, 0.8, 1]}, rotation: {uniform: [0, 180]}}
different: {vary: [aspect]}
