"""Doing a study's work.

`coordinator` asks `remaining_work` what is missing. That becomes `jobs`: drawing `shared_stimuli`, a
pretraining, or a `single_run`. `local` or `slurm` performs them, and `job_records` keeps their state on disk.
`preparation` fills the caches beforehand, for a machine that cannot.
"""
