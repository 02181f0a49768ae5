"""Fitting the ranker to examples of lists and what their users chose."""
