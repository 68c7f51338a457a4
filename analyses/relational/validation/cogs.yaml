kind: family
description: Nearly round stars, whose outlines are never more than a few pixels apart.
shape:
  star: {points: {integer: [4, 6]}, radius: {uniform: [18, 26]}, inner: 0.8, rotation: {uniform: [0, 360]}}
different: {vary: [points]}
