"""From files and Python objects to ids, times and values."""
