"""Comparing methods: the grid of runs, its statistics and its figures."""
