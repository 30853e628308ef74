"""Values: numbers as people write them, and the codes that stand for missing ones."""
