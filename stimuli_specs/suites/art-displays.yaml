kind: suite
description: Displays of 2 to 6 symbols that are not among ART's icons, for pretraining slots.
tasks: [art/displays-2, art/displays-3, art/displays-4, art/displays-5, art/displays-6]
train: [art/symbols]
test: [art/symbols, art/icons]
