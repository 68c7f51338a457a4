kind: family
description: The 8 training objects of CLEVR-ART, rubber cubes of two sizes and four colours.
shape:
  # The rotation lines cubes up with the axes of CLEVR's scene.
  solid: {form: cube, radius: {choice: [6, 10]}, material: rubber, rotation: 41}
style:
  colour: {choice: [[41, 208, 208], [129, 74, 25], [29, 105, 20], [87, 87, 87]]}  # cyan, brown, green, grey
anchor: origin
