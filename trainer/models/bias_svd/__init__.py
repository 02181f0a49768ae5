"""Fitting BiasSVD: SGD, refined by variational Bayesian sweeps."""

from foldin.trainer.models.bias_svd.fitting import fit

__all__ = ["fit"]
