"""Trials in files: the cache, exported sets, folders of images and sheets of examples."""
