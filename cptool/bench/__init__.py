"""Comparing methods: a grid of cells, each run once and saved as a row, and reports of the rows."""
