"""What makes two trials, cached sets or runs the same. When in doubt, they are different.

- A trial's seed (`stimuli/stream`) depends on the resolved specs, the stimulus seed, the split and the index.
  A plug-in counts by its name alone.
- A cached set's key (`keys`) also depends on the rendering, and on any plug-in's code and first pixels.
- A run's key depends on its training sets, its settings, its seed, and its card's version or its model's
  fingerprint. A fingerprint varies by machine, so `studies/reuse` first looks for a stored run whose
  fingerprint agrees within a tolerance, and takes its key.

`inventory` follows a user's code to every function, class and value that it can reach, and names each, so
that a refusal can say what changed. What a model changes as it runs, such as a count of calls, is found by
taking its fingerprint twice, and is left out.
"""
