"""Private: from a study to its runs, and their execution.

A `Request` is a study file, overridden by any arguments. A `Protocol` is the training trials and test
conditions of one suite and task. With a model and its settings it is a `Design`, and with a seed too a `Run`.
A `Subject` learns and responds in a run, of which a `RunRecord` and a `TestRecord` for each condition are
stored. A `Job` is a run, a pretraining or the drawing of stimuli, done here or on Slurm.
"""
