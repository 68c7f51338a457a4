"""Fitting design matrices: linear, logistic and Poisson models, with or without random effects."""
