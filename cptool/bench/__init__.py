"""Comparing methods: a grid of trials, each run once and saved as a row, and their reports."""
