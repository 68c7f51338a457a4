kind: suite
description: "The 23 problems of the SVRT (Fleuret et al., 2011), with 500 training images each."
tasks: [svrt/1, svrt/2, svrt/3, svrt/4, svrt/5, svrt/6, svrt/7, svrt/8, svrt/9, svrt/10, svrt/11, svrt/12,
        svrt/13, svrt/14, svrt/15, svrt/16, svrt/17, svrt/18, svrt/19, svrt/20, svrt/21, svrt/22, svrt/23]
train: [svrt]
test: [svrt]
trials: {train: 500, validation: 4000, test: 40000}
settings: {stop_accuracy: null, keep: best-accuracy}
pooled: {name: SVRT, tasks: "svrt/*"}
