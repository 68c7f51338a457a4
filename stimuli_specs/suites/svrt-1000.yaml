kind: suite
description: The 23 problems of the SVRT, with 1,000 training images each.
extends: svrt-500
trials: {train: 1000}
