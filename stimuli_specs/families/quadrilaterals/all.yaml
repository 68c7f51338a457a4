kind: family
description: The 11 quadrilaterals together. Each trial has one of them.
extends: quadrilaterals/square
variants:
  - shape: {points: {points: [[0, 0], [1.26, 0], [1.26, -1.26], [0, -1.26]]}}
  - shape: {points: {points: [[0, 0], [1.5, 0], [1.5, -1], [0, -1]]}}
  - shape: {points: {points: [[0, 0], [1.3, 0], [0.392, -0.931], [-0.908, -0.931]]}}
  - shape: {points: {points: [[0, 0], [1.5, 0], [0.983, -0.896], [-0.517, -0.896]]}}
  - shape: {points: {points: [[0, 0], [1.5, 0], [1.5, -1.038], [0.529, -1.404]]}}
  - shape: {points: {points: [[0, 0], [1.5, 0], [1.109, -1.362], [0.365, -1.362]]}}
  - shape: {points: {points: [[0, 0], [1.5, 0], [1.77, -1.007], [0.766, -1.29]]}}
  - shape: {points: {points: [[0, 0], [1.5, 0], [1.064, -1.268], [-0.296, -0.634]]}}
  - shape: {points: {points: [[0, 0], [1.5, 0], [0.98, -1.393], [-0.248, -0.533]]}}
  - shape: {points: {points: [[0, 0], [1.5, 0], [0.724, -1.2], [-0.227, -1.2]]}}
  - shape: {points: {points: [[0, 0], [1.5, 0], [0.227, -1.24], [-0.45, -1.058]]}}
