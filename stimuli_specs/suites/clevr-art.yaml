kind: suite
description: "Webb, Mondal & Cohen (2023): CLEVR-ART, tested on solids that share no attribute with those of training."
tasks: [clevr-art/rmts, clevr-art/id]
train: [clevr-art/train]
test: [{name: held-out, family: clevr-art/test}]
# CLEVR-ART has no validation set. This one shows only how well the training problems are learned.
trials: {train: 10000, validation: 100, test: 10000}
settings: {stop_accuracy: null, keep: last}

# The camera, layout, sizes, colours and lamp powers are those of the original, and a test finds six reference
# positions within a pixel. These things differ:
# - The original is rendered by Blender Cycles with 64 samples. Here Mitsuba takes 16 samples and two bounces,
#   and a 3 x 3 median filter smooths the floor and backdrop.
# - Original images are 320 x 240, squeezed to 128 x 128 for the models. These are 172 x 129, and each model
#   resizes them.
# - The original has three square lamps and a sun. Here spots take the lamps' places, so shadows are sharper.
# - The original's rubber has a sheen and its metal has two lobes. Here rubber is diffuse, and metal has one
#   lobe, which is duller.
# - Positions are jittered by up to 0.1 in both, but here in steps of 0.025.
# - The original's scenes for pretraining were not released, so the suite clevr-art-displays is cogrel's own.
