"""Feeding rows to a model: as a stream, at rest, or to fold them in."""
