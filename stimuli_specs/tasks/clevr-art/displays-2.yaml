kind: task
description: Two solids anywhere, for pretraining slots.
question: Is any object shown twice?
extends: art/displays-2
suite: clevr-art-displays
size: full
resolution: 172
gap: 5
camera: {lamp_jitter: 20}
