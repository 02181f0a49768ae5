"""Fitting a model's components. Each has a module of its own name here, with a `fit`."""
