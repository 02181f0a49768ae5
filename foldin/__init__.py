"""foldin: recommendations that learn from a rating before the next request."""
