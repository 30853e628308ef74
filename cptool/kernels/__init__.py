"""Compiled loops over plain arrays. They check no bounds: callers validate first."""
