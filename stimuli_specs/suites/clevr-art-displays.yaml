kind: suite
description: Scenes of 2 to 6 solids with any of CLEVR-ART's attributes, for pretraining slots.
tasks: [clevr-art/displays-2, clevr-art/displays-3, clevr-art/displays-4, clevr-art/displays-5,
        clevr-art/displays-6]
train: [clevr-art/all]
test: [clevr-art/all]
