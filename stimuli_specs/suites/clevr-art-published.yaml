kind: suite
description: CLEVR-ART with its published mix of RMTS problems, on which ignoring the source pair scores 73%.
extends: clevr-art
tasks: [clevr-art/rmts-published, clevr-art/id]
