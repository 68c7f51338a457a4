kind: family
description: The 8 test objects of CLEVR-ART, large metal cylinders and spheres of four other colours.
shape:
  solid: {form: {choice: [cylinder, sphere]}, radius: 14, material: metal}
style:
  colour: {choice: [[255, 238, 51], [129, 38, 192], [42, 75, 215], [173, 35, 35]]}  # yellow, purple, blue, red
anchor: origin
