"""Ids: their text, their other spellings, and the numbers that they get as nodes."""
