kind: family
description: All 144 combinations of CLEVR-ART's training and test attributes, for pretraining slots.
extends: clevr-art/train
shape:
  solid:
    form: {choice: [cube, cylinder, sphere]}
    radius: {choice: [6, 10, 14]}
    material: {choice: [rubber, metal]}
style:
  colour:
    choice: [[41, 208, 208], [129, 74, 25], [29, 105, 20], [87, 87, 87],
             [255, 238, 51], [129, 38, 192], [42, 75, 215], [173, 35, 35]]
