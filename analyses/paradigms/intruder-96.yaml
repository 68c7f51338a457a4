kind: task
description: The intruder at half the resolution, at which a network sees four times the trials in the same time.
extends: intruder
resolution: 96
