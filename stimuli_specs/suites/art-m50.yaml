kind: suite
description: "Webb, Mondal & Cohen (2023): ART with 50 of its 100 icons withheld from training."
tasks: [art/sd, art/rmts, art/dist3, art/id]
train: [art/icons]
test: [{name: held-out}]
hold_out: {items: 50, of: 100}
# ART has no validation set. This one shows only how well the training problems are learned.
trials: {train: 10000, validation: 200, test: 10000}
trials_by_task:
  art/sd: {train: 4900, test: 4900}
settings: {stop_accuracy: null, keep: last}

# The numbers of trials in the four ART suites are those of the paper's Table S1.
#
# How these stimuli differ from the published ones:
# - The icons' font and code points are not published. These are an equivalent set from DejaVu Sans. A
#   language model identified the symbols from the images, and five are stand-ins.
# - Published icons are pasted at 160 pixels, moved by -5 to 4, and resized to 128. Here they are drawn at 128
#   and moved by -4 to 4 of its pixels, which is as far.
# - Published test images are jittered anew each time. Here they are jittered once, so that every subject
#   meets the same trials. Training images are jittered anew.
# - The small published sets list every problem. Here every ordered choice of icons comes once before any
#   comes twice, and rules and places are balanced.
# - The displays for pretraining slots are not described in the paper, so the suite art-displays is cogrel's
#   own.
