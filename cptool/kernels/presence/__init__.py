"""Kernels of the model of which cells occur."""
