"""Streaming Bayesian tensor decomposition."""
