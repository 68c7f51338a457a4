kind: suite
description: The PSVRT, varying only the canvas.
extends: psvrt
test: [vary: canvas]
