kind: suite
description: "The 23 problems of the SVRT (Fleuret et al., 2011), with 500 training images each."
tasks: [svrt/1, svrt/2, svrt/3, svrt/4, svrt/5, svrt/6, svrt/7, svrt/8, svrt/9, svrt/10, svrt/11, svrt/12,
        svrt/13, svrt/14, svrt/15, svrt/16, svrt/17, svrt/18, svrt/19, svrt/20, svrt/21, svrt/22, svrt/23]
train: [svrt]
test: [svrt]
trials: {train: 500, validation: 4000, test: 40000}
settings: {stop_accuracy: null, keep: best-accuracy}
pooled: {name: SVRT, tasks: "svrt/*"}

# The numbers of trials, and the flips in training, follow Webb, Mondal & Cohen (2023). Every label is checked
# on the finished scene by the problem's own relations.
#
# How these stimuli differ from those of Fleuret's generator:
# - The original draws whole scenes until one is acceptable. Here each object is placed among the positions
#   that its relations allow.
# - Original outlines may cross themselves. Here they do not in the problems about contact or containment.
# - The original's gaps are city-block distances. Here they are straight-line distances, set to the least that
#   were measured on the original.
# - In the original, one shape may come to lie in another. Here that happens only in 13, and where a problem
#   asks for it.
# - The original never compares "different" shapes. Here they differ in their pixels, and in 8 and 19 to 21
#   their outlines differ at every pose.
# - In the original, label 0 lies further up and left in 6 and may be a square in 10, and the axis of 16 and
#   18 is half a pixel off centre. None of these holds here.
# - Mean ink is mostly 3 to 9% lower here, because lines have no doubled corners.
