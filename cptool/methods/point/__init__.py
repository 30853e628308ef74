"""Point estimates, by least squares."""
