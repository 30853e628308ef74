"""The streaming Bayesian methods of the literature, as published."""
