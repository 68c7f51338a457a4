# The text of an experiment. A blank line starts a paragraph, and nothing is read as HTML.
# After editing, serve the experiment or export it again.
version: 1
title: "Picture puzzles"
# In child mode, the adult reads this. Write "" if consent is taken in another way.
consent: |
  Experimenter: replace this with the consent text that your ethics board approved, in text.yaml.

  You will see pictures and answer a question about each. Your answers and their timing are stored
  under a code, with your group and age if these were given. You may stop at any time.
agree: "I agree"
decline: "I do not agree"
declined: "Nothing has been recorded. You may close this page."
# Before each task, under its question.
instructions: |
  Answer the question about each picture. Be accurate first, and quick second.

  Touch or click your answer. On a keyboard, the keys 1, 2, 3 and so on go from left to right.
practice: "First comes some practice, in which you are shown whether you were right."
test: "From now on you will not be shown whether you were right. New kinds of shape may appear."
rest: "Take a short break."
resume: "You will carry on where you stopped."
end: "That was the last one. Thank you!"
next: "Continue"
right: "Right"
wrong: "Wrong"
slow: "Too slow"
saving: "Saving your answers. Please keep this page open."
saved: "Your answers have been saved."
download: "Download the data"
# The question of each task.
questions:
  "sd": "Are the two shapes the same or different?"
# What each answer's button says.
answers:
  "same": "same"
  "different": "different"
