"""Dates and their parts, zones, regular steps, and writing new times like old ones."""
