"""The rating head: BiasSVD by SGD, refined by Bayesian sweeps."""
