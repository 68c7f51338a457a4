kind: suite
description: "Puebla & Bowers (2024), Simulations 1-4: train on Original, test on all 14 families."
tasks: [mts, sd, sosd, rmts]
train: [original]
test:
  - original
  - irregular
  - regular
  - open
  - wider
  - scrambled
  - random-color
  - filled
  - lines
  - arrows
  - rectangles
  - straight-lines
  - connected-squares
  - connected-circles
trials: {train: 28000, validation: 5600, test: 11200}
trials_by_task:
  sosd: {train: 98000, validation: 14000, test: 28000}
  rmts: {train: 196000, validation: 28000, test: 56000}
  rmts-disjoint: {train: 196000, validation: 28000, test: 56000}

# How these stimuli differ from the published ones:
# - One in eight published MTS Arrows trials with label 0 shows three identical objects, and so has no answer.
#   Here the two heads of a double arrow always share one sense, which prevents that.
# - Published images come as twins that share their objects, and Original SOSD and RMTS reuse a pool of
#   panels. Here every trial is independent, as confidence intervals assume.
# - When a published placement fails, the shapes are drawn again too, which favours small ones. Here positions
#   are retried first, and each family declares the distribution of sizes that results.
# - Each published family has its own placement rule, and MTS jitter is -6 to 5 outside Original. Here
#   placement is uniform in the region, less the family's `padding`, and jitter is -6 to 6, so that one
#   mechanism serves all.
# - Published vertices are truncated toward zero, with one-pixel quirks in Arrows. Here they are rounded,
#   which keeps shapes symmetrical.
# - A few published "same" pairs are not exact copies, ink may touch the border in SD, and scrambled pieces
#   may touch or erase others. None of these happens here.
# - In the published MTS Original, the higher shape of an SVRT pair becomes the sample. Here the first one
#   drawn does, since shapes are drawn before they have positions.
#
# The gap in the accuracy of small-cnn between the two generators (see the manual) is largest for `filled`,
# `open` and `connected-circles`, at 4 to 6 points. The causes found are the wider jitter and a larger share
# of large objects.
