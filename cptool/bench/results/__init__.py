"""A folder of runs, and what they were made with."""
