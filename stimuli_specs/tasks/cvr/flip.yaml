kind: task
description: "CVR: three images have one contour or its mirror image, and the odd one has another."
extends: cvr/shape
objects:
  contour: {mirror: {choice: [false, true]}}
