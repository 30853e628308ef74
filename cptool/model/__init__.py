"""A method together with the ids and units of its user."""
